package fleet

import (
	"context"
	"fmt"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"spillway/daemon/home"
	"spillway/daemon/runs"
	"spillway/store"
	"spillway/store/postgres"
)

// artifactsAtOnce lets the artifacts of a move share their transactions.
const artifactsAtOnce = 64

// Importer moves a store that was restored from a backup into a fleet.
type Importer struct {
	db       *postgres.DB
	bucket   *checkedBucket
	hostName string
	// erasures has the ids of the backup's, by project.
	erasures map[string][]uuid.UUID

	mu       sync.Mutex
	imported Imported
}

// Imported says what became of a backup's records.
type Imported struct {
	// Database is the fleet's address.
	Database string
	// Known were in the fleet already, and Gone are erased, deleted or expired there.
	Added, Known, Gone store.Counts
	// Clashing have ids that other records have in the fleet, and ClashingIDs names some of them.
	Clashing    store.Counts
	ClashingIDs []string
	// Renamed counts the artifacts whose subject, kind and name another has in the fleet.
	Renamed int
	// Erasures counts those that came with the backup. They remove nothing that the fleet has.
	Erasures int
	// LogsLeftOut counts those that had no bucket to go to.
	LogsLeftOut int
	// KeptSettings names the projects whose limits in the fleet differ from the backup's.
	KeptSettings []string
}

// NewImporter reaches the servers, so that a wrong setting shows before a backup is read.
func NewImporter(ctx context.Context, settings home.Fleet) (*Importer, error) {
	db, bucket, err := openServers(settings, nil)
	if err != nil {
		return nil, err
	}
	i := &Importer{db: db, bucket: bucket, hostName: settings.Name(), erasures: map[string][]uuid.UUID{}, imported: Imported{Database: db.Address}}
	if _, err = db.Poll(ctx, uuid.Nil); err == nil {
		err = bucket.checkIsFleets(db)
	}
	if err == nil && bucket != nil {
		err = bucket.check(ctx)
	}
	if err != nil {
		i.Close()
		return nil, err
	}
	return i, nil
}

// Close lets go of the servers.
func (i *Importer) Close() {
	i.db.Close()
	i.bucket.close()
}

// Import adds to the fleet, and removes nothing from it. It can be cut short and run again.
func (i *Importer) Import(ctx context.Context, from *store.Store, index *runs.Index) (Imported, error) {
	for _, p := range from.Projects() {
		if same, err := i.db.ImportProject(p.Project); err != nil {
			return i.imported, err
		} else if !same {
			i.imported.KeptSettings = append(i.imported.KeptSettings, p.Name)
		}
	}
	if err := from.Rows(i.importRows); err != nil {
		return i.imported, err
	}
	if err := from.MarkAllUnshipped(); err != nil {
		return i.imported, err
	}
	for _, p := range from.Projects() {
		before := i.imported.Added
		if err := i.importArtifacts(ctx, from, p.Name); err != nil {
			return i.imported, err
		}
		if err := i.importRuns(ctx, from, index, p.Name); err != nil {
			return i.imported, err
		}
		if err := i.db.Note(store.Actor{Project: p.Name}, "restore", i.imported.Added.Total()-before.Total()); err != nil {
			return i.imported, err
		}
	}
	return i.imported, nil
}

func (i *Importer) importRows(rows []store.Row) error {
	for _, row := range rows {
		if t, isErasure := row.(store.Tombstone); isErasure {
			i.erasures[t.Project] = append(i.erasures[t.Project], t.ID)
			i.imported.Erasures++
		}
	}
	return i.db.ImportRows(rows)
}

func (i *Importer) importArtifacts(outer context.Context, from *store.Store, project string) error {
	writes, ctx := errgroup.WithContext(outer)
	writes.SetLimit(artifactsAtOnce)
	for r := range from.Artifacts(project) {
		if ctx.Err() != nil {
			break
		}
		writes.Go(func() error {
			content, err := from.Content(r)
			if err != nil {
				return err
			}
			standing, renamed, err := i.db.ImportArtifact(r, content)
			if err == nil {
				i.count(r, standing, renamed)
			}
			return err
		})
	}
	if err := writes.Wait(); err != nil {
		return err
	}
	return context.Cause(outer)
}

func (i *Importer) importRuns(ctx context.Context, from *store.Store, index *runs.Index, project string) error {
	uploads := uploader{db: i.db, bucket: i.bucket, index: index}
	for shipments := range inBatches(from.Shipments(project)) {
		d := postgres.Delivery{Project: project, HostName: i.hostName, Shipments: shipments, BackupsErasures: i.erasures[project]}
		if i.bucket == nil {
			leaveOut(&d, func(*store.Record) bool {
				i.imported.LogsLeftOut++
				return true
			})
		}
		var standings postgres.Standings
		err := uploads.prepare(ctx, &d)
		if err == nil {
			standings, _, err = i.db.Deliver(d)
		}
		if err != nil {
			_ = i.db.AbandonUploads(d.Host) // otherwise they become garbage at their deadline
			return err
		}
		for _, s := range d.Shipments {
			for _, r := range s.Records() {
				i.count(r, standings[r], false)
			}
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

func (i *Importer) count(r *store.Record, standing postgres.Standing, renamed bool) {
	const mostNamed = 20
	i.mu.Lock()
	defer i.mu.Unlock()
	tally := &i.imported
	if renamed {
		tally.Renamed++
	}
	switch standing {
	case postgres.New:
		tally.Added.Add(r)
	case postgres.Known, postgres.Copied:
		tally.Known.Add(r)
	case postgres.Erased, postgres.Deleted, postgres.Spent:
		tally.Gone.Add(r)
	case postgres.Clashing:
		id := r.Name
		if r.IsArtifact() {
			id = r.ID.String()
		}
		tally.Clashing.Add(r)
		if len(tally.ClashingIDs) < mostNamed {
			tally.ClashingIDs = append(tally.ClashingIDs, fmt.Sprintf("%s in project %s", id, r.Project))
		}
	}
}
