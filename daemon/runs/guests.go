package runs

import (
	"errors"
	"io"
	"sync"
	"time"

	"github.com/google/uuid"

	"spillway/daemon/api"
	"spillway/spill/control"
	"spillway/spill/history"
	"spillway/spill/logdir"
	"spillway/store"
)

// reconnectTime is how long the supervisor of a guest's running job may take to connect again.
const reconnectTime = 5 * time.Second

// guestJob is the supervisor of a guest's job. Its files are out of our reach, so it has connected to us.
type guestJob struct {
	*control.Client
	// credential and uid are those with which it connected.
	credential uuid.UUID
	uid        int
}

// writes reports whether a stream of a job is still to be read from its guest, which uploads each log when it is finished.
func (*guestJob) writes(run *store.Record, stream string) bool {
	return run.Running() || stream == logdir.Later
}

type jobKey struct{ project, id string }

// guestJobs holds the guests' jobs that are connected, and when each other was last, if that was since the daemon started.
type guestJobs struct {
	mu        sync.Mutex
	connected map[jobKey]*guestJob
	lastSeen  map[jobKey]time.Time
	since     time.Time
}

func (g *guestJobs) find(project, id string) *guestJob {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.connected[jobKey{project, id}]
}

func (g *guestJobs) ids(project string) (ids []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for key := range g.connected {
		if key.project == project {
			ids = append(ids, key.id)
		}
	}
	return ids
}

// silence is for how long a guest's job has not been connected.
func (g *guestJobs) silence(project, id string, now time.Time) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	key := jobKey{project, id}
	if g.connected[key] != nil {
		return 0
	}
	return min(now.Sub(g.since), now.Sub(g.lastSeen[key]))
}

// mayReturn reports whether a guest's job has not connected yet only because the daemon has just started.
func (g *guestJobs) mayReturn(project, id string, now time.Time) bool {
	const firstTry = 2 * time.Second // a guest tries every second
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.lastSeen[jobKey{project, id}].IsZero() && now.Sub(g.since) < firstTry
}

func (g *guestJobs) connect(key jobKey, supervisor *guestJob) (ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if other := g.connected[key]; other != nil && (other.credential != supervisor.credential || other.uid != supervisor.uid) {
		return false
	}
	g.connected[key] = supervisor
	return true
}

func (g *guestJobs) disconnect(key jobKey, supervisor *guestJob, now time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.connected[key] == supervisor {
		delete(g.connected, key)
	}
	for old, seen := range g.lastSeen {
		if now.Sub(seen) > guestSilence {
			delete(g.lastSeen, old)
		}
	}
	g.lastSeen[key] = now
}

// Attach lists a guest's job, and then reaches its supervisor over the connection that upgrade returns. It returns once that has ended, or the caller is interrupted.
func (x *Index) Attach(c Caller, run history.Run, upgrade func() (io.ReadWriteCloser, error)) error {
	if !run.Job || run.End != nil {
		return api.InvalidBody.Errorf("the run must be a job, with no end")
	}
	key := jobKey{c.Project, run.ID}
	if known := x.jobNow(c.Project, run.ID); known.guest == nil && (known.lives || known.run != nil && !known.run.Run.Uploaded) {
		return api.Conflict.Errorf("another run has this id")
	}
	_, err := x.Upload(c.Actor, api.Upload{Run: run}, nil)
	wasErased := errors.Is(err, api.Erased)
	if err != nil && !wasErased {
		return err
	}
	conn, err := upgrade()
	if err != nil {
		return err
	}
	supervisor := &guestJob{control.NewClient(conn, run.ID, ""), c.Principal, c.UID}
	defer supervisor.Close()
	if !x.guests.connect(key, supervisor) {
		return nil
	}
	defer func() { x.guests.disconnect(key, supervisor, x.Now()) }()
	if wasErased {
		_, _ = supervisor.Ask(control.Request{Erase: true}) // it asks again when its run ends
	}
	for c.Interrupted() == nil {
		select {
		case <-supervisor.Ended():
			return nil
		case <-c.Stopping:
		case <-time.After(10 * time.Second): // its credential may have been revoked
		}
	}
	return nil
}

// awaitGuest gives the supervisor of a guest's running job the time to connect again.
func (x *Index) awaitGuest(c Caller, j job) (job, error) {
	for ; j.run != nil && j.run.Run.Uploaded && j.running() && j.guest == nil; j = x.jobNow(j.project, j.id) {
		if err := c.Interrupted(); err != nil {
			return j, err
		}
		if x.guests.silence(j.project, j.id, x.Now()) > reconnectTime {
			return j, api.Conflict.Errorf("the supervisor of job %s has lost touch with the daemon: it was killed, or its token no longer works", j.id)
		}
		time.Sleep(jobPoll)
	}
	return x.awaitBackgroundGuest(j), nil
}

// awaitBackgroundGuest waits if the daemon is too new to know whether a guest's background processes
// still run. Nothing records their end, so from then on a job whose supervisor is not connected is over.
func (x *Index) awaitBackgroundGuest(j job) job {
	for j.run != nil && j.run.Run.Uploaded && !j.running() && j.run.Run.End.Background && j.guest == nil && x.guests.mayReturn(j.project, j.id, x.Now()) {
		time.Sleep(jobPoll)
		j = x.jobNow(j.project, j.id)
	}
	return j
}

// eraseAtGuests has the guests destroy their files of the jobs that the index no longer has.
func (x *Index) eraseAtGuests(project string, ids []string) {
	var asking sync.WaitGroup
	for _, id := range ids {
		if supervisor := x.guests.find(project, id); supervisor != nil && x.store.Run(project, id) == nil {
			asking.Go(func() { _, _ = supervisor.Ask(control.Request{Erase: true}) }) // if it fails, the guest is told when it connects again
		}
	}
	asking.Wait()
}

// guestLog reads a running log through its guest's supervisor.
type guestLog struct {
	supervisor *guestJob
	stream     string
}

func (g guestLog) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		told, err := g.supervisor.Ask(control.Request{Read: &control.Read{Stream: g.stream, Offset: offset + int64(n), Size: len(p) - n}})
		if err != nil {
			return n, api.Unavailable.Errorf("the job's supervisor cannot give its output just now; try again")
		} else if len(told.Bytes) == 0 {
			return n, io.EOF
		}
		n += copy(p[n:], told.Bytes)
	}
	return n, nil
}
