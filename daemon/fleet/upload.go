package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"spillway/daemon/api"
	"spillway/daemon/runs"
	"spillway/spill/logdir"
	"spillway/store"
	"spillway/store/bucket"
	"spillway/store/postgres"
)

// ErrUnreadable means that a log is held back because its file will not open. The error names the log.
var ErrUnreadable = errors.New("cannot read log")

// uploader copies logs to the bucket, from a host's store or from a backup's.
type uploader struct {
	db     *postgres.DB
	bucket *checkedBucket
	index  *runs.Index
	// bucketFailed is set once there is no use in trying further logs.
	bucketFailed bool
}

// prepare uploads the logs of a delivery that need it, and leaves it with what can be committed. It takes out for good the logs
// that are damaged, gone, or no output. It holds back a run whose log cannot be uploaded just now, and then returns why.
func (u *uploader) prepare(ctx context.Context, d *postgres.Delivery) error {
	leaveOut(d, func(log *store.Record) bool { return !runs.IsOutput(log) })
	if !slices.ContainsFunc(d.Shipments, func(s store.Shipment) bool { return len(s.Logs) > 0 }) {
		return nil
	}
	failures, err := u.upload(ctx, d)
	if err != nil {
		d.Shipments, u.bucketFailed = nil, true
		return err
	}
	leaveOut(d, func(log *store.Record) bool { return isLost(failures[log]) })
	d.Shipments = slices.DeleteFunc(d.Shipments, func(s store.Shipment) bool {
		i := slices.IndexFunc(s.Logs, func(log *store.Record) bool { return failures[log] != nil })
		if i >= 0 {
			err = fmt.Errorf("%w %s to ship it: %w", ErrUnreadable, logdir.ID(s.Logs[i].Name), logdir.Cause(failures[s.Logs[i]]))
		}
		return i >= 0
	})
	return err
}

// isLost reports whether a log's file will never be fit to upload.
func isLost(err error) bool {
	return errors.Is(err, store.ErrNotFound) || errors.Is(err, api.StoreDamaged) || logdir.Gone(err)
}

// upload returns the faults of single files, and as its error those of a server. Each object is
// announced to the database before it is written, and is garbage until the delivery commits.
func (u *uploader) upload(ctx context.Context, d *postgres.Delivery) (failures map[*store.Record]error, err error) {
	if u.bucket == nil {
		return nil, u.bucket.checkIsFleets(u.db)
	}
	if err := u.bucket.readyToWrite(ctx, u.db); err != nil {
		return nil, err
	}
	standings, err := u.db.Precheck(*d)
	if err != nil {
		return nil, err
	}
	var limit time.Duration
	failures, d.Objects = map[*store.Record]error{}, map[*store.Record]*store.Object{}
	for _, s := range d.Shipments {
		for _, log := range s.Logs {
			if !standings[log].WantsCopy() {
				continue
			}
			// A file that will not open is not announced, or each try would leave one more row.
			if err := u.index.WithLog(log, func(*io.SectionReader) error { return nil }); err != nil {
				failures[log] = err
				continue
			}
			d.Objects[log] = bucket.NewObject(log.Bytes)
			limit += bucket.TimeToPut(d.Objects[log])
		}
	}
	if len(d.Objects) == 0 {
		return failures, nil
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := u.db.BeginUploads(*d, limit); err != nil {
		return nil, err
	}
	return failures, u.putAll(ctx, d.Objects, failures)
}

func (u *uploader) putAll(ctx context.Context, objects map[*store.Record]*store.Object, failures map[*store.Record]error) error {
	var mu sync.Mutex
	uploads, ctx := errgroup.WithContext(ctx)
	uploads.SetLimit(4)
	for log, object := range objects {
		uploads.Go(func() error {
			err := u.index.WithLog(log, func(text *io.SectionReader) error { return u.put(ctx, object, text) })
			if err == nil || errors.Is(err, store.ErrUnavailable) {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			failures[log] = err
			return nil
		})
	}
	return uploads.Wait()
}

func (u *uploader) put(ctx context.Context, object *store.Object, text *io.SectionReader) error {
	rest := &io.LimitedReader{R: text, N: text.Size()}
	if err := u.bucket.noteWrite(u.bucket.Put(ctx, object, rest)); err != nil {
		return err
	}
	if rest.N > 0 { // an erasure has emptied the file under us
		return store.ErrNotFound
	}
	return nil
}

// leaveOut takes logs out of a delivery, and leaves the shipments that it was made from as they are.
func leaveOut(d *postgres.Delivery, unwanted func(log *store.Record) bool) {
	d.Shipments = slices.Clone(d.Shipments)
	for i, s := range d.Shipments {
		d.Shipments[i].Logs = slices.DeleteFunc(slices.Clone(s.Logs), unwanted)
	}
}
