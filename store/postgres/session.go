package postgres

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"spillway/store"
)

// How long a call may take in all. Every call also ends as soon as the host loses contact.
const (
	// prompt lets a request be answered within 5 s, whatever the database does.
	prompt = 4 * time.Second
	// patient is for work in the background, and for lists that may have to search.
	patient = 15 * time.Second
	// lengthy is for work that grows with the data.
	lengthy = 10 * time.Minute
)

// abandonedAfter is how long a silent host may hold a lock. It is less than prompt, so that those who wait for the lock still succeed.
const abandonedAfter = 3 * time.Second

// session is a connection, and the statements for its next round trip.
type session struct {
	db   *DB
	ctx  context.Context
	conn *pgxpool.Conn
	// perTrip, if set, limits each round trip, in work that as a whole may take long.
	perTrip time.Duration
	queued  pgx.Batch
	// frequent holds those of the queued statements that are worth preparing.
	frequent []string

	// now is the database's time, as of the last readClock.
	now   store.Instant
	audit []store.AuditEntry
	// serial is the number that the transaction has taken in the feed, if any.
	serial int64
}

// statement is one that is queued. What it returns is read during send.
type statement struct{ *pgx.QueuedQuery }

func (s *session) queue(sql string, args ...any) statement {
	return statement{s.queued.Queue(sql, args...)}
}

// queueFrequent is for a statement that runs often, and has the same best plan whatever its arguments.
// Planning takes as long as running such a one, so it is prepared once for each connection, unless a pooler is in between.
func (s *session) queueFrequent(sql string, args ...any) statement {
	if s.conn.Conn().PgConn().CustomData()[isDirect] == true {
		s.frequent = append(s.frequent, sql)
	}
	return s.queue(sql, args...)
}

// isDirect is the key of a connection's note that it leads straight to the server.
const isDirect = "direct"

// noteIfDirect goes by the process id that the connection was given. A pooler makes one up, since its server connections change.
func noteIfDirect(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var pid uint32
	err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeExec).Scan(&pid)
	conn.PgConn().CustomData()[isDirect] = pid == conn.PgConn().PID()
	return err
}

// each calls scan with every row.
func (q statement) each(scan func(pgx.Row) error) {
	q.Query(func(rows pgx.Rows) error {
		for rows.Next() {
			if err := scan(rows); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

// into leaves its targets as they are if there is no row.
func (q statement) into(targets ...any) {
	q.each(func(row pgx.Row) error { return row.Scan(targets...) })
}

// count takes the number of rows that the statement changed.
func (q statement) count(rows *int) {
	q.Exec(func(tag pgconn.CommandTag) error {
		*rows = int(tag.RowsAffected())
		return nil
	})
}

// collect appends each row of a statement to a slice.
func collect[T any](q statement, to *[]T, scan func(pgx.Row) (T, error)) {
	q.each(func(row pgx.Row) error {
		item, err := scan(row)
		*to = append(*to, item)
		return err
	})
}

// scanValue reads a row of one column.
func scanValue[T any](row pgx.Row) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}

// send runs what is queued.
func (s *session) send() error {
	batch, frequent := s.queued, s.frequent
	if batch.Len() == 0 {
		return nil
	}
	s.queued, s.frequent = pgx.Batch{}, nil
	ctx := s.ctx
	if s.perTrip > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, s.perTrip)
		defer cancel()
	}
	for _, sql := range frequent {
		if _, err := s.conn.Conn().Prepare(ctx, sql, sql); err != nil { // which does nothing the second time
			return s.db.explain(ctx, err)
		}
	}
	if err := s.conn.SendBatch(ctx, &batch).Close(); err != nil {
		return s.db.explain(ctx, err)
	}
	return nil
}

func (s *session) readClock() { s.queueFrequent(`SELECT spillway.clock()`).into(&s.now) }

func (db *DB) connect(ctx context.Context, pool *pgxpool.Pool) (*session, error) {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return nil, db.explain(ctx, err)
	}
	return &session{db: db, ctx: ctx, conn: conn}, nil
}

// close rolls back any transaction that is still open.
func (s *session) close() {
	const idle = 'I'
	wire := s.conn.Conn().PgConn()
	if !wire.IsClosed() && wire.TxStatus() != idle {
		s.queued, s.frequent, s.perTrip = pgx.Batch{}, nil, time.Second
		s.queue(`ROLLBACK`)
		_ = s.send() // if this fails, the connection goes
	}
	if wire.IsClosed() {
		s.conn.Hijack() // pgx takes up to 15 s to part from a silent server, and the pool would keep its place for that long
	} else {
		s.conn.Release()
	}
}

// use runs work with a connection, and then sends whatever that has left queued.
func (db *DB) use(limit time.Duration, work func(*session) error) error {
	return db.useOf(db.work, limit, work)
}

func (db *DB) useOf(pool *pgxpool.Pool, limit time.Duration, work func(*session) error) error {
	ctx, cancel := context.WithTimeout(db.contact.context(), limit)
	defer cancel()
	s, err := db.connect(ctx, pool)
	if err != nil {
		return err
	}
	defer s.close()
	if err := work(s); err != nil {
		return err
	}
	return s.send()
}

// admitSlow comes before work that a caller can make slow, such as a search or an export. Such work never has all of the connections.
func (db *DB) admitSlow() (leave func(), err error) { return db.enter(db.slow) }

// enter takes one of a few places.
func (db *DB) enter(places chan struct{}) (leave func(), err error) {
	contact := db.contact.context()
	select {
	case places <- struct{}{}:
		return func() { <-places }, nil
	case <-contact.Done():
		return nil, context.Cause(contact)
	case <-time.After(patient):
		return nil, store.Refuse(store.ErrUnavailable, "this host is busy with other exports, backups, erasures or searches; try again")
	}
}

// ask makes one round trip.
func (db *DB) ask(limit time.Duration, queue func(*session)) error {
	return db.use(limit, func(s *session) error {
		queue(s)
		return nil
	})
}

// transact commits what work does, with its audit entries, unless work fails. The session has the time after its first send.
func (db *DB) transact(limit time.Duration, work func(*session) error) error {
	began := time.Now()
	err := db.use(limit, func(s *session) error {
		s.queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
		s.queueFrequent(`SELECT spillway.clock(), set_config('idle_in_transaction_session_timeout', $1, true),
			CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`,
			strconv.FormatInt(abandonedAfter.Milliseconds(), 10)).into(&s.now, nil, nil)
		if err := work(s); err != nil {
			return err
		}
		s.insertAudit(s.audit)
		s.queue(`COMMIT`)
		if err := s.send(); err != nil {
			return err
		}
		db.contact.noteSerial(s.serial)
		return nil
	})
	if err != nil && time.Since(began) > abandonedAfter {
		db.contact.suspectBlocker.Store(true)
	}
	return err
}

// takeSerial gives the transaction the next number in the feed. Later statements find it in spillway.fleet.
// The numbers follow the clock, so that a database that has gone back does not give out one that hosts have already passed.
func (s *session) takeSerial() {
	s.queue(`UPDATE spillway.fleet SET serial = greatest(serial + 1, spillway.clock()) RETURNING serial`).into(&s.serial)
}

// conditions builds a WHERE clause of the filters that a request has. The planner does far better with that than with optional ones.
type conditions struct {
	parts []string
	args  []any
}

// add takes a condition with a %s for each argument.
func (c *conditions) add(condition string, args ...any) {
	places := make([]any, len(args))
	for i, arg := range args {
		c.args = append(c.args, arg)
		places[i] = "$" + strconv.Itoa(len(c.args))
	}
	c.parts = append(c.parts, fmt.Sprintf(condition, places...))
}

func (c *conditions) String() string { return " WHERE " + strings.Join(c.parts, " AND ") }

func limitTo(rows int) string { return " LIMIT " + strconv.Itoa(rows) }
