package postgres

import (
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/segmentio/encoding/json"

	"spillway/store"
)

// encode marshals the store's own types, whose fields were checked on the way in.
func encode(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// asJSON is the target for a column of JSON.
type asJSON struct{ value any }

func (j asJSON) ScanBytes(text []byte) error {
	if text == nil {
		return nil
	}
	if err := json.Unmarshal(text, j.value); err != nil {
		return store.Refuse(store.ErrDamaged, "a row in the database is damaged: %v", err)
	}
	return nil
}

func scanJSON[T any](row pgx.Row) (value T, err error) {
	err = row.Scan(asJSON{&value})
	return value, err
}

func newRecord() *store.Record { return &store.Record{Labels: &store.Labels{}} }

const selectArtifacts = `SELECT project, id, record FROM spillway.artifacts`

func scanArtifact(row pgx.Row) (*store.Record, error) {
	r := newRecord()
	return r, row.Scan(&r.Project, (*[16]byte)(&r.ID), asJSON{r})
}

const selectRuns = `SELECT project, shipped, record FROM spillway.runs`

func scanRun(row pgx.Row) (*store.Record, error) {
	run, shipped := newRecord(), store.Instant(0)
	if err := row.Scan(&run.Project, &shipped, asJSON{run}); err != nil {
		return nil, err
	}
	run.ID, run.Run.Remote = store.NameID(run.Name), &store.Remote{Shipped: shipped.Time()}
	return run, nil
}

// selectLogs gives each log with its run, which stays for as long as it has a log.
const selectLogs = `SELECT project, shipped, object, coalesce(parts, 0), key, damaged, record,
	(SELECT record FROM spillway.runs WHERE project = logs.project AND id = logs.run) FROM spillway.logs`

func scanLog(row pgx.Row) (*store.Record, error) {
	var shipped store.Instant
	var object store.Object
	log, remote := newRecord(), &store.Remote{Run: newRecord()}
	if err := row.Scan(&log.Project, &shipped, &object.ID, &object.Parts, &object.Key, &remote.Damaged, asJSON{log}, asJSON{remote.Run}); err != nil {
		return nil, err
	}
	if object.ID != uuid.Nil {
		remote.Object = &object
	}
	log.ID, log.Log.Remote, remote.Shipped = store.NameID(log.Name), remote, shipped.Time()
	return log, nil
}

// LogName is a log's key.
type LogName struct{ Project, Name string }

func scanLogName(row pgx.Row) (log LogName, err error) {
	err = row.Scan(&log.Project, &log.Name)
	return log, err
}

// indexable makes a column's value of text that a sandbox may have written: PostgreSQL takes no NUL, and an index no long key.
func indexable(text string) string {
	const most = 2000
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), most)], "\x00", ""), "")
}

// first returns the first of some rows, or the zero value.
func first[T any](rows []T) (row T) {
	if len(rows) > 0 {
		return rows[0]
	}
	return row
}
