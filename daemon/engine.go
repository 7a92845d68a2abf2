package daemon

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/google/uuid"

	"spillway/daemon/fleet"
	"spillway/daemon/runs"
	"spillway/store"
)

// engine keeps what the hosts of a fleet would share: it is Badger on one host, and PostgreSQL in a fleet. Runs enter the host's own store either way.
type engine interface {
	Put(store.Actor, store.Put) (r *store.Record, replayed bool, err error)
	Get(project string, id uuid.UUID, subject string) (*store.Record, []byte, error)
	Delete(by store.Actor, id, expected uuid.UUID, subject string) error
	List(project string, q store.Query) (page []*store.Record, more bool, err error)
	Named(project, subject string, kind store.Kind, name string) (*store.Record, error)
	// Lookup finds what shows at a path, or returns store.ErrNotFound.
	Lookup(project string, path store.Path) (store.Entry, error)

	CreateProject(store.Actor, store.RetentionDays) error
	Configure(store.Actor, store.Setting) error
	// ApplySettings follows either of those: it tells the writers of logs, and holds the stored ones to the limits.
	ApplySettings(project string) error
	CheckProject(name string) error
	Project(name string) (store.ProjectStatus, error)
	Projects() ([]store.ProjectStatus, error)

	Authenticate(token string) (c store.Credential, ok bool, err error)
	Issue(store.Actor, store.Grant) (c store.Credential, token string, err error)
	Revoke(by store.Actor, id uuid.UUID) (store.Credential, error)
	Credentials(project string) ([]store.Credential, error)

	Audit(project string, after uuid.UUID, limit int) ([]store.AuditEntry, error)
	Export(store.Actor, store.Selector) (*store.Export, error)
	Erase(context.Context, store.Actor, store.Selector) (fleet.Receipt, error)
	Backup(by store.Actor, w io.Writer, openLog func(*store.Record) (*os.File, error)) error
}

// oneHost is the engine of a host that is in no fleet.
type oneHost struct {
	*store.Store
	runs *runs.Index
}

func (h oneHost) Lookup(project string, path store.Path) (store.Entry, error) {
	if entry, found := h.Tree(project).Lookup(path); found {
		return entry, nil
	}
	return store.Entry{}, store.ErrNotFound
}

func (h oneHost) ApplySettings(string) error {
	h.runs.PublishLimits()
	return h.Sweep()
}

func (h oneHost) Projects() ([]store.ProjectStatus, error) { return h.Store.Projects(), nil }

func (h oneHost) Authenticate(token string) (store.Credential, bool, error) {
	c, ok := h.Store.Authenticate(token)
	return c, ok, nil
}

func (h oneHost) Credentials(project string) ([]store.Credential, error) {
	return h.Store.Credentials(project), nil
}

func (h oneHost) Erase(_ context.Context, by store.Actor, sel store.Selector) (fleet.Receipt, error) {
	e, left, err := h.runs.Erase(by, sel)
	return fleet.Receipt{Erasure: e, Paths: left}, err
}

// prepareFleet checks the fleet's settings, if there are any, before the store is opened.
func (d *daemon) prepareFleet() (err error) {
	if !d.Fleet.IsSet() {
		if d.Fleet.Bucket != "" {
			return errors.New("a bucket needs a database: also set SPILLWAY_DATABASE")
		}
		if d.ForgetOnStop {
			return errors.New("--forget-on-stop is for a host in a fleet: also set SPILLWAY_DATABASE")
		}
		return nil
	}
	member, err := fleet.New(fleet.Config{
		Settings: d.Fleet, Home: d.Home, ForgetOnStop: d.ForgetOnStop || d.Ephemeral, Version: d.Version, Logger: d.Logger, OnRemoved: d.metrics.countRemoved,
	})
	if err != nil {
		return err
	}
	d.fleet = member
	d.atEnd(func() error {
		member.Close()
		return nil
	})
	return nil
}

// startEngine follows the opening of the store.
func (d *daemon) startEngine(ctx context.Context) error {
	if d.fleet == nil {
		if d.store.Membership().Fleet != uuid.Nil {
			return errors.New(string(d.Home) + " belongs to a fleet, whose artifacts and erasures it would miss: set SPILLWAY_DATABASE or, if that fleet is gone, run `spillway host leave`")
		}
		d.engine = oneHost{d.store, d.runs}
		return nil
	}
	d.atEnd(func() error {
		d.runs.PublishLastLimits()
		return nil
	})
	if err := d.fleet.Start(ctx, d.store, d.runs); err != nil {
		return err
	}
	if d.fleet.ForgetOnStop && d.Fleet.Bucket == "" {
		d.Logger.Warn("there is no bucket, so this host's logs will be lost with its data directory: set SPILLWAY_BUCKET")
	}
	d.engine = d.fleet.Engine()
	d.atEnd(d.stopFleet)
	return nil
}
