package store

import (
	"runtime"

	"golang.org/x/sync/errgroup"
)

// sealedRecord is a record as a start finds it in Badger. Once it was unsealed, record is nil only if it is damaged.
type sealedRecord struct {
	ref    string
	value  []byte
	record *Record
}

// sealedBatch is some records on their way through the workers. Its values share one buffer.
type sealedBatch struct {
	records []sealedRecord
	values  []byte
	done    chan struct{}
}

// scanRecords unseals every record, on all cores, and calls take with each in Badger's order.
func (l *loader) scanRecords(take func(sealedRecord) error) error {
	const batchSize = 512
	var workers errgroup.Group
	defer func() { _ = workers.Wait() }() // they cannot fail
	var queue []*sealedBatch
	filling := &sealedBatch{}
	// send starts on the batch that was being filled, and takes the oldest ones until at most so many are left.
	send := func(mostQueued int) error {
		batch := filling
		batch.done, filling = make(chan struct{}), &sealedBatch{}
		workers.Go(func() error {
			defer close(batch.done)
			for i, sealed := range batch.records {
				batch.records[i].record = unsealRecord(sealed.ref, sealed.value, l.slots)
			}
			return nil
		})
		for queue = append(queue, batch); len(queue) > mostQueued; queue = queue[1:] {
			<-queue[0].done
			for _, sealed := range queue[0].records {
				if err := take(sealed); err != nil {
					return err
				}
			}
			filling = &sealedBatch{records: queue[0].records[:0], values: queue[0].values[:0]}
		}
		return nil
	}
	err := scan(l.txn, []byte{recordSpace}, "", func(e edit) error {
		filling.values = append(filling.values, e.value...)
		filling.records = append(filling.records, sealedRecord{ref: string(e.key[1:]), value: filling.values[len(filling.values)-len(e.value):]})
		if len(filling.records) < batchSize {
			return nil
		}
		return send(2 * runtime.GOMAXPROCS(0))
	})
	if err != nil {
		return err
	}
	return send(0)
}
