package postgres

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"spillway/integration/servers"
	"spillway/store"
)

func TestMain(m *testing.M) {
	status := m.Run()
	servers.StopShared()
	os.Exit(status)
}

var actor = store.Actor{Project: store.DefaultProject}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url string) *DB {
	db, err := Open(url, nil)
	check(t, err)
	t.Cleanup(db.Close)
	return db
}

func connect(t *testing.T, url string) *DB {
	db := open(t, url)
	_, err := db.Poll(t.Context(), uuid.Nil)
	check(t, err)
	return db
}

func newDatabase(t *testing.T) servers.Database {
	t.Parallel()
	return servers.SharedPostgres(t).NewDatabase(t)
}

// together has several hosts do the same at once.
func together(t *testing.T, url string, work func(*DB) error) {
	var hosts sync.WaitGroup
	for range 4 {
		db := open(t, url)
		hosts.Go(func() {
			if err := work(db); err != nil {
				t.Error(err)
			}
		})
	}
	hosts.Wait()
}

func TestHostsThatStartTogetherMigrateOnce(t *testing.T) {
	database := newDatabase(t)
	together(t, database.URL(), func(db *DB) error {
		_, err := db.Poll(t.Context(), uuid.Nil)
		return err
	})
	old := connect(t, database.URL())
	_, _, err := old.Put(actor, store.Put{ID: uuid.New(), Subject: "ann", Kind: store.KindFile})
	check(t, err)

	later := append(migrations(), `ALTER TABLE spillway.artifacts ADD colour text DEFAULT 'red'`)
	together(t, database.URL(), func(db *DB) error {
		s, err := db.connect(t.Context(), db.polls)
		if err != nil {
			return err
		}
		defer s.close()
		return s.prepareSchema(t.Context(), later, false)
	})
	if got := [2]int{database.Count("spillway.fleet WHERE version = 2"), database.Count("spillway.artifacts WHERE colour = 'red'")}; got != [2]int{1, 1} {
		t.Errorf("rows at version 2, and artifacts that came through: %v", got)
	}
	for _, db := range []*DB{old, open(t, database.URL())} {
		_, err := db.Poll(t.Context(), uuid.Nil)
		_, refused := db.Project(store.DefaultProject)
		if !errors.Is(err, store.ErrMisconfigured) || !strings.Contains(err.Error(), "version 2, and this spillway knows up to version 1") || !errors.Is(refused, store.ErrUnavailable) {
			t.Errorf("a host of the earlier release got %v, and then %v", err, refused)
		}
	}
}

// batch commits some writes in one transaction, as the committer does with those that arrive together.
func batch(db *DB, writes ...*write) (refusals []error) {
	for _, w := range writes {
		w.deadline, w.done = time.Now().Add(patient), make(chan error, 1)
	}
	db.queues[actor.Project] = writes[1:]
	db.commit(actor.Project, writes[0])
	for _, w := range writes {
		refusals = append(refusals, <-w.done)
	}
	return refusals
}

func TestWritesOfOneBatchSeeEachOther(t *testing.T) {
	db := connect(t, newDatabase(t).URL())
	records := map[uuid.UUID]*store.Record{}
	put := func(id uuid.UUID, name string, unique bool) *write {
		p := store.Put{ID: id, Subject: "ann", Kind: store.KindFile, Name: name, Content: []byte("abc"), UniqueName: unique}
		return &write{id: id, path: p.WantedPath(), stage: func(txn *artifactTxn) error {
			if old := records[id]; old != nil {
				p.Expected = &old.Version
			}
			checked, _ := p.Check()
			r, _, err := checked.Apply(txn, actor)
			records[id] = r
			return err
		}}
	}
	remove := func(id uuid.UUID) *write {
		return &write{id: id, stage: func(txn *artifactTxn) error {
			defer delete(records, id)
			return store.DeleteIn(txn, actor, id, records[id].Version, "")
		}}
	}
	a, b, c, d, e := uuid.UUID{1}, uuid.UUID{2}, uuid.UUID{3}, uuid.UUID{4}, uuid.UUID{5}
	refusals := batch(db, put(a, "plan", true), put(b, "plan", true), put(c, "plan", false), put(a, "moved", false), put(d, "plan", false),
		remove(a), put(a, "again", false), put(e, "moved", true))
	for i, want := range []error{nil, store.ErrConflict, nil, nil, nil, nil, store.ErrConflict, nil} {
		if !errors.Is(refusals[i], want) {
			t.Errorf("write %d got %v, want %v", i, refusals[i], want)
		}
	}
	var files []string
	for entry, err := range db.Entries(actor.Project, store.Path{Subject: "ann", Kind: store.KindFile}) {
		check(t, err)
		files = append(files, entry.Path.Name)
	}
	p, err := db.Project(actor.Project)
	check(t, err)
	if !slices.Equal(files, []string{"moved", "plan", "plan~03000000"}) || p.Usage != (store.Usage{Artifacts: 3, ArtifactBytes: 9}) {
		t.Errorf("the folder has %v, and the usage is %+v", files, p.Usage)
	}
}

func TestSilentHostLosesItsLock(t *testing.T) {
	for name, fault := range map[string]struct {
		at    string
		fault servers.Fault
	}{"between statements": {"BEGIN", servers.StallAfter}, "within one": {"sevensevenseven", servers.StallWithin}} {
		t.Run(name, func(t *testing.T) {
			database := newDatabase(t)
			proxy := servers.NewProxy(t, database.Server.Address)
			silent, other := connect(t, database.URLThrough(proxy.Address)), connect(t, database.URL())
			put := func(db *DB) error {
				_, _, err := db.Put(actor, store.Put{ID: uuid.New(), Subject: "ann", Kind: store.KindFile, Content: []byte(strings.Repeat("seven", 4000))})
				return err
			}
			check(t, put(silent))
			proxy.Intercept(func(sent []byte) servers.Fault {
				if strings.Contains(string(sent), fault.at) {
					return fault.fault
				}
				return servers.NoFault
			})
			go func() { _ = put(silent) }()
			deadline := time.Now().Add(time.Minute)
			for database.Count("pg_stat_activity WHERE datname = current_database() AND backend_xid IS NOT NULL") == 0 {
				if time.Now().After(deadline) {
					t.Fatal("the silent host never had the lock")
				}
			}
			for put(other) != nil {
				if _, err := other.Poll(t.Context(), uuid.Nil); err != nil || time.Now().After(deadline) {
					t.Fatalf("the lock is still held: %v", err)
				}
			}
			if stored := database.Count("spillway.artifacts"); stored < 2 {
				t.Errorf("%d artifacts are stored", stored)
			}
		})
	}
}

func TestCredentialIsNotTrustedOnceThePollsStop(t *testing.T) {
	database := newDatabase(t)
	here, there := connect(t, database.URL()), connect(t, database.URL())
	c, token, err := there.Issue(actor, store.Grant{Access: store.Agent})
	check(t, err)
	if _, ok, err := here.Authenticate(token); !ok {
		t.Fatalf("a new token is refused: %v", err)
	}
	_, err = there.Revoke(actor, c.ID)
	check(t, err)
	time.Sleep(trustFor)
	if _, ok, err := here.Authenticate(token); ok || err != nil {
		t.Errorf("a second after its revocation the token works: %v, %v", ok, err)
	}
}

func TestClockOffsetNeedsProof(t *testing.T) {
	db, start := &DB{}, time.Now()
	db.contact.lose(store.ErrUnavailable)
	poll := func(ahead, there, back time.Duration) time.Duration {
		db.contact.confirm(PollResult{clock: store.InstantOf(start.Add(there - ahead))}, start, start.Add(there+back))
		return db.ClockAhead()
	}
	const ms = time.Millisecond
	got := []time.Duration{poll(0, 500*ms, ms), poll(0, ms, 500*ms), poll(time.Hour, ms, ms), poll(time.Hour, 500*ms, 500*ms), poll(-time.Hour, ms, ms)}
	if want := []time.Duration{0, 0, time.Hour - ms, time.Hour - ms, -time.Hour + ms}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMalformedURLIsNotRepeated(t *testing.T) {
	for _, url := range []string{
		"postgres://app:hunter2/hunter2@db/fleet", "postgres://app:12/hunter2@db/fleet", "postgres://app:x@hunter2@db/fleet", "postgres://app:hunter2%zz@db/fleet",
		"app:hunter2@db/fleet", "app:hunter2@db/fleet?sslmode=disable", "postgresql+psycopg://app:hunter2@db/f?sslmode=disable", "URL=postgres://app:hunter2@db/f",
		"mysql://app:hunter2@db/fleet", "postgres://app:hunter2@db:port/fleet", "host=db password='hunter2", "postgres://db/f?password=hunter2&sslmode=yes",
	} {
		if _, err := Open(url, nil); !errors.Is(err, store.ErrMisconfigured) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

// A host that stops cancels its poll, and then still has to sign off.
func TestCancelledPollIsNoOutage(t *testing.T) {
	db := connect(t, newDatabase(t).URL())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := db.Poll(ctx, uuid.Nil); err == nil {
		t.Fatal("the poll was answered")
	}
	check(t, db.ForgetHosts(actor, uuid.New()))
}

func TestHostsStayOutUntilARestoreHasAddedTheKeys(t *testing.T) {
	database := newDatabase(t)
	connect(t, database.URL())
	database.Exec(`ALTER TABLE spillway.spent DROP CONSTRAINT spent_pkey`)
	db := open(t, database.URL())
	if _, err := db.Poll(t.Context(), uuid.Nil); !errors.Is(err, store.ErrUnavailable) || errors.Is(err, store.ErrMisconfigured) {
		t.Errorf("with one key missing, a poll got %v", err)
	}
	database.Exec(`ALTER TABLE spillway.spent ADD PRIMARY KEY (project, id, is_log)`)
	_, err := db.Poll(t.Context(), uuid.Nil)
	check(t, err)
}

func TestHostThatWasSuspendedMakesANewContact(t *testing.T) {
	db := connect(t, newDatabase(t).URL())
	before, _ := db.FeedHead()
	db.contact.polled = db.contact.polled.Add(-time.Minute)
	_, err := db.Poll(t.Context(), uuid.Nil)
	check(t, err)
	if after, _ := db.FeedHead(); after.Contact != before.Contact+1 {
		t.Errorf("contact %d was followed by %d", before.Contact, after.Contact)
	}
}

func TestCredentialThatTheDatabaseHasLostIsSoonRefused(t *testing.T) {
	database := newDatabase(t)
	db := connect(t, database.URL())
	_, token, err := db.Issue(actor, store.Grant{Access: store.ReadWrite})
	check(t, err)
	works := func() bool {
		_, err := db.Poll(t.Context(), uuid.Nil)
		check(t, err)
		_, ok, err := db.Authenticate(token)
		check(t, err)
		return ok
	}
	if !works() || time.Until(db.contact.forgetAt) > rememberFor {
		t.Fatal("it does not work, or would be remembered for too long")
	}
	database.Exec(`DELETE FROM spillway.credentials`)
	if db.contact.forgetAt = time.Now(); works() {
		t.Error("it still works")
	}
}
