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
	// serverFailed is set once there is no use in trying further logs.
	serverFailed bool
}

// prepare uploads the logs of a delivery that need it, and leaves it with what can be committed. It takes out for good the logs
// that are damaged, gone, or no output. It holds back a run whose log cannot be uploaded just now, and then returns why.
func (u *uploader) prepare(ctx context.Context, d *postgres.Delivery) error {
	leaveOut(d, func(log *store.Record) bool { return !runs.IsOutput(log) })
	if !slices.ContainsFunc(d.Shipments, func(s store.Shipment) bool { return len(s.Logs) > 0 }) {
		return nil
	}
	failed, err := u.chooseObjects(d)
	if err != nil {
		d.Shipments, u.serverFailed = nil, true
		return err
	}
	if err = u.upload(ctx, *d, failed); err != nil {
		u.serverFailed = true
	}
	leaveOut(d, func(log *store.Record) bool { return isLost(failed[log]) })
	d.Shipments = slices.DeleteFunc(d.Shipments, func(s store.Shipment) bool {
		i := slices.IndexFunc(s.Logs, func(log *store.Record) bool { return failed[log] != nil })
		if i >= 0 && err == nil {
			err = fmt.Errorf("%w %s to ship it: %w", ErrUnreadable, logdir.ID(s.Logs[i].Name), logdir.Cause(failed[s.Logs[i]]))
		}
		return i >= 0
	})
	return err
}

// failures holds why each log that needs a copy has none.
type failures map[*store.Record]error

var errNotUploaded = errors.New("not uploaded")

// isLost reports whether a log's file will never be fit to upload.
func isLost(err error) bool {
	return errors.Is(err, store.ErrNotFound) || errors.Is(err, api.StoreDamaged) || logdir.Gone(err)
}

// chooseObjects gives the delivery an object for each log that the fleet wants a copy of.
func (u *uploader) chooseObjects(d *postgres.Delivery) (failures, error) {
	if err := u.bucket.checkIsFleets(u.db); err != nil || u.bucket == nil {
		return nil, err
	}
	standings, err := u.db.Precheck(*d)
	if err != nil {
		return nil, err
	}
	failed := failures{}
	d.Objects = map[*store.Record]*store.Object{}
	for _, s := range d.Shipments {
		for _, log := range s.Logs {
			if standings[log].WantsCopy() {
				d.Objects[log], failed[log] = bucket.NewObject(log.Bytes), errNotUploaded
			}
		}
	}
	return failed, nil
}

// upload notes in failed what became of each object, and returns the fault of a server. Each object
// is announced to the database before it is written, and is garbage until the delivery commits.
func (u *uploader) upload(ctx context.Context, d postgres.Delivery, failed failures) error {
	if len(d.Objects) == 0 {
		return nil
	}
	if err := u.bucket.readyToWrite(ctx, u.db); err != nil {
		return err
	}
	var limit time.Duration
	for log, object := range d.Objects {
		// A file that will not open is not announced, or each try would leave one more row.
		if err := u.index.WithLog(log, func(*io.SectionReader) error { return nil }); err != nil {
			failed[log] = err
			delete(d.Objects, log)
		} else {
			limit += bucket.TimeToPut(object)
		}
	}
	if len(d.Objects) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	refused, err := u.db.BeginUploads(d, limit)
	if err != nil {
		return err
	}
	for _, log := range refused { // the delivery will say so too
		delete(d.Objects, log)
		delete(failed, log)
	}
	return u.putAll(ctx, d, failed)
}

// putAll goes run by run, so that a batch that is cut short has whole runs to deliver.
func (u *uploader) putAll(ctx context.Context, d postgres.Delivery, failed failures) error {
	var mu sync.Mutex
	uploads, ctx := errgroup.WithContext(ctx)
	uploads.SetLimit(4)
	for _, s := range d.Shipments {
		for _, log := range s.Logs {
			object := d.Objects[log]
			if object == nil {
				continue
			}
			uploads.Go(func() error {
				err := u.index.WithLog(log, func(text *io.SectionReader) error { return u.put(ctx, object, text) })
				if errors.Is(err, store.ErrUnavailable) {
					return err
				}
				mu.Lock()
				defer mu.Unlock()
				failed[log] = err
				return nil
			})
		}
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
