package postgres

import (
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"spillway/spill/history"
	"spillway/store"
)

// removeArtifacts deletes those of a project that meet a condition on $2, spends their ids and frees their allowance. The caller has the lock.
func (s *session) removeArtifacts(project, condition string, arg any, count *int) {
	s.queue(`WITH removed AS (DELETE FROM spillway.artifacts WHERE project = $1 AND `+condition+` RETURNING id, source, length(content) AS bytes),
		spending AS (INSERT INTO spillway.spent SELECT $1, id, false, source FROM removed ON CONFLICT DO NOTHING),
		total AS (SELECT count(*), coalesce(sum(bytes), 0) AS bytes FROM removed)
		UPDATE spillway.projects p SET artifacts = p.artifacts - total.count, bytes = p.bytes - total.bytes FROM total WHERE name = $1 RETURNING total.count`,
		project, arg).into(count)
}

// removeLogs is removeArtifacts for logs. Their objects become garbage, whose rows stay for as long as an earlier try
// of the upload might arrive. Their hosts are told to remove their files, unless this is an erasure, which every host hears of anyway.
func (s *session) removeLogs(project, condition string, arg any, erased bool, count *int) {
	s.queue(`WITH removed AS (DELETE FROM spillway.logs WHERE project = $1 AND `+condition+` RETURNING name, folder, source, hosts, bytes, object, parts, shipped),
		objects AS (INSERT INTO spillway.garbage SELECT object, parts, $1, CASE WHEN $3 THEN '' ELSE folder END, source, NULL, 0, shipped + $4, $3
			FROM removed WHERE object IS NOT NULL),
		files AS (INSERT INTO spillway.removals SELECT unnest(hosts), $1, name FROM removed WHERE NOT $3 ON CONFLICT DO NOTHING),
		total AS (SELECT count(*), coalesce(sum(bytes), 0) AS bytes FROM removed)
		UPDATE spillway.log_usage u SET logs = u.logs - total.count, bytes = u.bytes - total.bytes FROM total WHERE project = $1 RETURNING total.count`,
		project, arg, erased, lateBy.Nanoseconds()).into(count)
}

// DeleteLog removes a log for good. If it is not shipped yet, it never will be.
func (db *DB) DeleteLog(by store.Actor, log *store.Record) error {
	return db.transact(prompt, func(s *session) error {
		if _, err := s.lockLogs(by.Project); err != nil {
			return err
		}
		s.removeLogs(by.Project, `name = $2`, log.Name, false, new(int))
		s.queue(`INSERT INTO spillway.spent VALUES ($1, $2, true) ON CONFLICT DO NOTHING`, by.Project, log.ID)
		s.addAudit(by, "log.delete", 1)
		return nil
	})
}

// evictLogs removes the logs that ended first, until a project is within its total or removalsPerTxn are gone. It spares
// the run that ended last, whose pointers have just been printed. The caller has the lock.
func (s *session) evictLogs(p store.ProjectStatus) (count int, err error) {
	excess := p.Usage.LogBytes - p.Logs.MaxBytes
	if excess <= 0 {
		return 0, nil
	}
	type candidate struct {
		name, run string
		bytes     int64
	}
	var oldest []candidate
	var lastRun string
	s.queue(`SELECT run FROM spillway.logs WHERE project = $1 ORDER BY ended DESC LIMIT 1`, p.Name).into(&lastRun)
	collect(s.queue(`SELECT name, run, bytes FROM spillway.logs WHERE project = $1 ORDER BY ended`+limitTo(removalsPerTxn), p.Name), &oldest,
		func(row pgx.Row) (c candidate, err error) {
			err = row.Scan(&c.name, &c.run, &c.bytes)
			return c, err
		})
	if err := s.send(); err != nil {
		return 0, err
	}
	var names []string
	for _, c := range (history.Eviction[candidate]{
		Excess: excess, Size: func(c candidate) int64 { return c.bytes }, Removable: func(c candidate) bool { return c.run != lastRun },
	}).Pick(slices.Values(oldest)) {
		names = append(names, c.name)
	}
	if len(names) > 0 {
		s.removeLogs(p.Name, `name = ANY($2)`, names, false, new(int))
		s.addAudit(store.Actor{Project: p.Name}, string(store.Evicted), int64(len(names)))
	}
	return len(names), nil
}

func (db *DB) noteRemoved(project string, cause store.Cause, count int) {
	if db.onRemoved != nil && count > 0 {
		db.onRemoved(project, cause, count)
	}
}

// Removals returns some of the logs that the fleet no longer has, and whose files a host is to remove.
func (db *DB) Removals(host uuid.UUID) (removals []LogName, err error) {
	err = db.ask(patient, func(s *session) {
		collect(s.queue(`SELECT project, name FROM spillway.removals WHERE host = $1`+limitTo(removalsPerTxn), host), &removals, scanLogName)
	})
	return removals, err
}

// Removed notes that the host has carried them out.
func (db *DB) Removed(host uuid.UUID, removals []LogName) error {
	var projects, names []string
	for _, r := range removals {
		projects, names = append(projects, r.Project), append(names, r.Name)
	}
	return db.ask(patient, func(s *session) {
		s.queue(`DELETE FROM spillway.removals WHERE host = $1 AND (project, name) IN (SELECT * FROM unnest($2::text[], $3::text[]))`, host, projects, names)
	})
}
