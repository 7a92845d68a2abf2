package postgres

import (
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"spillway/store"
)

// Erasure is one that the database has carried out, and that each host is to apply to its own copies.
type Erasure struct {
	store.Tombstone
	Serial int64
}

// Erase removes the selected rows, and with them the keys of the logs' objects. It also returns the count of those rows.
func (db *DB) Erase(by store.Actor, sel store.Selector) (e Erasure, deleted store.Counts, err error) {
	leave, err := db.admitSlow()
	if err != nil {
		return e, deleted, err
	}
	defer leave()
	err = db.transact(lengthy, func(s *session) error {
		s.perTrip = prompt
		if _, err := s.lockLogs(by.Project); err != nil {
			return err
		}
		if sel, err = s.widen(by.Project, sel); err != nil {
			return err
		}
		if deleted, err = s.removeSelected(by.Project, sel); err != nil {
			return err
		}
		id := s.addAudit(by, "erase", deleted.Total())
		e.Tombstone = sel.Tombstone(id, by.Project, s.now.Time())
		s.takeSerial()
		s.queue(`INSERT INTO spillway.erasures SELECT $1, serial, $2, $3, $4 FROM spillway.fleet RETURNING serial`, id, by.Project, s.now, encode(e.Tombstone)).
			into(&e.Serial)
		return nil
	})
	return e, deleted, err
}

// removeSelected takes the lock of the artifacts last, so that puts wait only for the part that concerns them. The caller has that of the logs.
func (s *session) removeSelected(project string, sel store.Selector) (deleted store.Counts, err error) {
	condition, arg := selecting(sel)
	// By key, and not by ctid: SetDamaged takes no lock, and a row that it has moved would be passed over.
	some := func(table, key string, most int) string {
		return key + ` = ANY(ARRAY(SELECT ` + key + ` FROM spillway.` + table + ` WHERE project = $1 AND ` + condition + limitTo(most) + `))`
	}
	s.excludeNewUploads(project)
	// The objects of logs that went earlier, or are still being uploaded, count for the receipt too.
	s.queue(`UPDATE spillway.garbage SET erased = true, folder = '' WHERE project = $1 AND `+condition, project, arg)
	deleted.Logs, err = s.inGrowingSteps(func(most int, count *int) { s.removeLogs(project, some("logs", "name", most), arg, true, count) })
	if err != nil {
		return deleted, err
	}
	deleted.Runs, err = s.inGrowingSteps(func(most int, count *int) {
		s.queue(`DELETE FROM spillway.runs WHERE project = $1 AND `+some("runs", "id", most), project, arg).count(count)
	})
	if err != nil {
		return deleted, err
	}
	s.lockArtifacts(project, new(store.ProjectStatus))
	deleted.Artifacts, err = s.inGrowingSteps(func(most int, count *int) { s.removeArtifacts(project, some("artifacts", "id", most), arg, count) })
	return deleted, err
}

// inGrowingSteps removes rows until none is left. Each step gets time by its size, so a small removal soon notices a
// connection that has stalled, and a large one is not cut short. They double, since each passes over the rows of those before.
func (s *session) inGrowingSteps(remove func(most int, count *int)) (total int, err error) {
	const perRow = 2 * time.Millisecond
	defer func() { s.perTrip = prompt }()
	for most := 256; ; most *= 2 {
		var count int
		s.perTrip = prompt + time.Duration(most)*perRow
		remove(most, &count)
		if err := s.send(); err != nil {
			return total, err
		}
		total += count
		if count < most {
			return total, nil
		}
	}
}

// selecting returns the condition on $2 that a selector stands for.
func selecting(sel store.Selector) (condition string, arg any) {
	if sel.Subject != "" {
		return `folder = $2`, store.SafeLabel(sel.Subject)
	}
	return `source = ANY($2)`, slices.Collect(maps.Keys(sel.Sources))
}

// widen adds to a selector's sources those of the runs and logs that they bring with them.
func (s *session) widen(project string, sel store.Selector) (store.Selector, error) {
	if sel.Subject != "" {
		return sel, nil
	}
	where := &conditions{}
	where.add(`project = %[1]s AND id = ANY(ARRAY(SELECT id FROM spillway.runs WHERE project = %[1]s AND source = ANY(%[2]s)
		UNION SELECT run FROM spillway.logs WHERE project = %[1]s AND source = ANY(%[2]s)))`, project, slices.Collect(maps.Keys(sel.Sources)))
	runs, err := s.runsWithLogs(where, "")
	wider := store.Selector{Sources: maps.Clone(sel.Sources)}
	for _, run := range runs {
		for _, r := range sel.Pick(run, run.Remote().Logs) {
			wider.Sources[r.Source] = true
		}
	}
	return wider, err
}

const selectErasures = `SELECT id, coalesce(serial, 0), tombstone FROM spillway.erasures`

func (db *DB) scanErasure(row pgx.Row) (e Erasure, err error) {
	err = row.Scan(&e.ID, &e.Serial, asJSON{&e.Tombstone})
	e.ClockAhead = db.ClockAhead()
	return e, err
}

// ErasuresAfter returns the next few in the feed, in order.
func (db *DB) ErasuresAfter(serial int64) (erasures []Erasure, err error) {
	err = db.ask(patient, func(s *session) {
		collect(s.queue(selectErasures+` WHERE serial > $1 ORDER BY serial LIMIT 100`, serial), &erasures, db.scanErasure)
	})
	return erasures, err
}

// HasErasure looks for one by its id.
func (db *DB) HasErasure(id uuid.UUID) (found bool, err error) {
	err = db.ask(prompt, func(s *session) { s.queue(`SELECT true FROM spillway.erasures WHERE id = $1`, id).into(&found) })
	return found, err
}

// SerialBefore returns a number in the feed after which come all erasures since a time.
func (db *DB) SerialBefore(since store.Instant) (serial int64, err error) {
	err = db.ask(patient, func(s *session) {
		s.queue(`SELECT coalesce((SELECT min(serial) - 1 FROM spillway.erasures WHERE at >= $1), serial) FROM spillway.fleet`, since).into(&serial)
	})
	return serial, err
}

// erased holds the selectors of some erasures.
type erased []store.Selector

func (e erased) cover(r *store.Record) bool {
	return slices.ContainsFunc(e, func(sel store.Selector) bool { return sel.Matches(r) })
}

// erasuresSince fills its result at the next send. It has all of the fleet's own, and those that came with backups only if they are asked for.
func (s *session) erasuresSince(project string, since store.Instant, fromBackups bool, except ...uuid.UUID) *erased {
	const where = ` WHERE project = $1 AND at >= $2 AND (serial IS NOT NULL OR $3 AND id NOT IN (SELECT unnest($4::uuid[])))`
	var selectors []store.Selector
	collect(s.queue(selectErasures+where, project, since, fromBackups, except), &selectors,
		func(row pgx.Row) (store.Selector, error) {
			e, err := s.db.scanErasure(row)
			return e.Selector(), err
		})
	return (*erased)(&selectors)
}

// Erased returns those of a project's records that one of the fleet's erasures covers.
func (db *DB) Erased(project string, records []*store.Record) ([]*store.Record, error) {
	if len(records) == 0 {
		return nil, nil
	}
	var erasures *erased
	if err := db.ask(patient, func(s *session) { erasures = s.erasuresSince(project, 0, false) }); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(records, func(r *store.Record) bool { return !erasures.cover(r) }), nil
}

// Report is what a host says of an erasure that it has applied.
type Report struct {
	// Deleted counts what the database did not have, and Residual what the host could not remove.
	Deleted  store.Counts `json:"deleted"`
	Residual store.Counts `json:"residual"`
}

// Report passes it on to the host that waits to give the receipt.
func (db *DB) Report(erasure, host uuid.UUID, r Report) error {
	return db.ask(patient, func(s *session) {
		s.queue(`INSERT INTO spillway.erasure_reports VALUES ($1, $2, spillway.clock(), $3) ON CONFLICT DO NOTHING`, erasure, host, encode(r))
	})
}

// Progress is how far an erasure has got beyond the database.
type Progress struct {
	// Report is the sum of the hosts' reports.
	Report
	// ResidualHosts names the first hundred that could not remove everything.
	ResidualHosts []string
	// Objects counts those of the project's erased logs that are still in the bucket.
	Objects int
	// Unconfirmed counts the hosts that may hold copies and have not applied it, and Names has the first hundred.
	Unconfirmed int
	Names       []string
	// Awaited counts those of them that seem to be running.
	Awaited int
}

// Progress counts the hosts that were seen within the project's age limit for logs.
func (db *DB) Progress(e Erasure, logLifetime time.Duration) (p Progress, err error) {
	var reports []Report
	err = db.ask(prompt, func(s *session) {
		// A host reports before it moves its position, so these must be read in the other order.
		s.queue(`SELECT count(*), (array_agg(name ORDER BY name))[:100], count(*) FILTER (WHERE `+hostIsRunning+`)
			FROM spillway.hosts WHERE position < $1 AND seen > $2`, e.Serial, store.InstantOf(e.At.Add(-logLifetime))).into(&p.Unconfirmed, &p.Names, &p.Awaited)
		collect(s.queue(`SELECT report FROM spillway.erasure_reports WHERE erasure = $1`, e.ID), &reports, scanJSON[Report])
		collect(s.queue(`SELECT name FROM spillway.erasure_reports JOIN spillway.hosts ON id = host
			WHERE erasure = $1 AND (report -> 'residual')::jsonb <> $2 ORDER BY name LIMIT 100`, e.ID, encode(store.Counts{})), &p.ResidualHosts, scanValue[string])
		s.queue(`SELECT count(*) FROM spillway.garbage WHERE erased AND project = $1`, e.Project).into(&p.Objects)
	})
	for _, r := range reports {
		p.Deleted, p.Residual = p.Deleted.Plus(r.Deleted), p.Residual.Plus(r.Residual)
	}
	return p, err
}
