package postgres

import (
	"cmp"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"spillway/store"
)

// Standing is what the database has to say about a record that a host or a backup offers.
type Standing int

// The first three are taken, and the others refused.
const (
	New Standing = iota
	// Known is a record that the fleet has. If it is a log, the bucket has no whole copy.
	Known
	// Copied is a log that the fleet has, with a copy in the bucket.
	Copied
	Erased
	Deleted
	// Spent is an artifact whose id a backup has brought as spent. That does not tell which artifact had it.
	Spent
	// Clashing is a record whose id another one has.
	Clashing
)

// Refused reports whether the fleet will not have the record.
func (s Standing) Refused() bool { return s >= Erased }

// WantsCopy reports whether a log is to be uploaded.
func (s Standing) WantsCopy() bool { return s == New || s == Known }

// Standings has an entry for each record that is not New.
type Standings map[*store.Record]Standing

// Delivery is some of a project's finished runs, on their way into the database.
type Delivery struct {
	Project string
	// Host has the logs' files. It is zero for those from a backup.
	Host     uuid.UUID
	HostName string
	// Number counts the host's deliveries. SaveHost tells up to which the database has them all.
	Number    int64
	Shipments []store.Shipment
	// Objects holds the logs' copies, which BeginUploads has announced and which are whole by now.
	// One whose log is not among the shipments is left as garbage.
	Objects map[*store.Record]*store.Object
	// BackupsErasures has the ids of those that a backup holds. They have spared its runs, and do so here too, unless they are this fleet's own.
	BackupsErasures []uuid.UUID
}

func (d Delivery) isImport() bool { return d.Host == uuid.Nil }

// Precheck tells, before any log is uploaded, what Deliver would say.
func (db *DB) Precheck(d Delivery) (standings Standings, err error) {
	err = db.use(patient, func(s *session) error {
		standings, err = s.standingsOf(d)
		return err
	})
	return standings, err
}

func (s *session) standingsOf(d Delivery) (Standings, error) {
	byName, oldest := map[string]*store.Record{}, d.Shipments[0].Run.DateForErasure()
	var names []string
	var ids []uuid.UUID
	for _, shipment := range d.Shipments {
		for _, r := range shipment.Records() {
			byName[r.Name], names, ids, oldest = r, append(names, r.Name), append(ids, r.ID), min(oldest, r.DateForErasure())
		}
	}
	standings := Standings{}
	s.queue(`SELECT id, source, false FROM spillway.runs WHERE project = $1 AND id = ANY($2) UNION ALL
		SELECT name, source, object IS NOT NULL AND NOT damaged FROM spillway.logs WHERE project = $1 AND name = ANY($2)`, d.Project, names).each(func(row pgx.Row) error {
		var name string
		var source uuid.UUID
		var copied bool
		if err := row.Scan(&name, &source, &copied); err != nil {
			return err
		}
		switch r := byName[name]; {
		case r.Source != source:
			standings[r] = Clashing
		case copied:
			standings[r] = Copied
		default:
			standings[r] = Known
		}
		return nil
	})
	var deleted []uuid.UUID
	collect(s.queue(`SELECT id FROM spillway.spent WHERE project = $1 AND id = ANY($2) AND is_log`, d.Project, ids), &deleted, scanValue[uuid.UUID])
	erasures := s.erasuresSince(d.Project, oldest, d.isImport(), d.BackupsErasures...)
	var serial int64 // so that the host can apply those erasures without waiting for a poll
	s.queue(`SELECT serial FROM spillway.fleet`).into(&serial)
	if err := s.send(); err != nil {
		return nil, err
	}
	s.db.contact.noteSerial(serial)
	for _, shipment := range d.Shipments {
		for _, r := range shipment.Records() {
			switch run := standings[shipment.Run]; {
			case run.Refused():
				standings[r] = run
			case standings[r] != New:
			case erasures.cover(r):
				standings[r] = Erased
			case slices.Contains(deleted, r.ID):
				standings[r] = Deleted
			}
		}
	}
	return standings, nil
}

// Deliver adds the runs and logs that the fleet will have, and says when. It can be repeated safely.
// A host's logs evict older ones to make room, and a backup's are refused if there is none.
func (db *DB) Deliver(d Delivery) (standings Standings, shipped store.Instant, err error) {
	var evicted int
	err = db.transact(patient, func(s *session) error {
		p, err := s.lockLogs(d.Project)
		if err != nil {
			return err
		}
		if standings, err = s.standingsOf(d); err != nil {
			return err
		}
		if err := s.endUploads(d, standings); err != nil {
			return err
		}
		shipped = s.now
		bytesBefore := p.Usage.LogBytes
		for _, shipment := range d.Shipments {
			if standings[shipment.Run] == New {
				s.insertRun(d, shipment.Run)
			}
			for _, log := range shipment.Logs {
				s.saveLog(d, log, standings[log], &p.Usage)
			}
		}
		if d.isImport() && p.Usage.LogBytes > max(bytesBefore, p.Logs.MaxBytes) {
			return store.Refuse(store.ErrCapacity, "the project's logs would be over their total of %d bytes; to raise it: spillway log limits --project %s --max-bytes %d",
				p.Logs.MaxBytes, p.Name, 2*p.Usage.LogBytes)
		}
		s.queue(`UPDATE spillway.log_usage SET logs = $2, bytes = $3 WHERE project = $1`, p.Name, p.Usage.Logs, p.Usage.LogBytes)
		evicted, err = s.evictLogs(p)
		s.queue(`UPDATE spillway.hosts SET deliveries = $2 WHERE id = $1 AND deliveries >= $2::bigint - 1`, d.Host, d.Number)
		return err
	})
	if err == nil {
		db.noteRemoved(d.Project, store.Evicted, evicted)
	}
	return standings, shipped, err
}

// endOf is when a run or a log ended, by the database's clock.
func (s *session) endOf(r *store.Record) store.Instant {
	return min(s.now, r.Updated-store.Instant(s.db.ClockAhead()))
}

func (s *session) insertRun(d Delivery, local *store.Record) {
	r := local.WithShipping(store.Shipping{})
	run := r.Run
	run.TempDir, run.Host = "", cmp.Or(run.Host, d.HostName)
	s.queue(`INSERT INTO spillway.runs VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)`,
		d.Project, run.ID, run.Order, store.SafeLabel(r.Subject), r.Source, indexable(run.Host), indexable(run.Session), indexable(run.Cwd),
		run.InHistory(), run.Failed(), s.endOf(r), s.now, encode(r))
}

func (s *session) saveLog(d Delivery, local *store.Record, standing Standing, usage *store.Usage) {
	if standing.Refused() {
		return
	}
	if standing == New {
		r := local.WithShipping(store.Shipping{})
		r.Log.TempDir = ""
		s.queue(`INSERT INTO spillway.logs (project, run, ord, folder, host_name, session, cwd, failed, name, source, hosts, bytes, ended, shipped, record)
			SELECT project, id, ord, folder, host_name, session, cwd, failed, $3, $4, ARRAY[$5::uuid], $6, $7, $8, $9 FROM spillway.runs WHERE project = $1 AND id = $2`,
			d.Project, r.Log.Run, r.Name, r.Source, d.Host, r.Bytes, s.endOf(r), s.now, encode(r))
		s.addAudit(store.Actor{Project: d.Project, Principal: r.Author}, "log.save", r.Bytes)
		usage.Logs++
		usage.LogBytes += r.Bytes
	} else if !d.isImport() { // it may have come with this host's backup
		s.queue(`UPDATE spillway.logs SET hosts = hosts || $3::uuid WHERE project = $1 AND name = $2 AND $3 <> ALL(hosts)`, d.Project, local.Name, d.Host)
	}
	if object := d.Objects[local]; object != nil && standing.WantsCopy() {
		if standing == Known { // it may have had a damaged one
			s.queue(`INSERT INTO spillway.garbage SELECT object, parts, project, folder, source, NULL, 0, 0, false
				FROM spillway.logs WHERE project = $1 AND name = $2 AND object IS NOT NULL`, d.Project, local.Name)
		}
		s.queue(`UPDATE spillway.logs SET object = $3, parts = $4, key = $5, damaged = false WHERE project = $1 AND name = $2`,
			d.Project, local.Name, object.ID, object.Parts, object.Key)
	}
}
