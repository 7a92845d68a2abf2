package deliver

import (
	"context"
	"io"
	"slices"
	"time"

	"spillway/daemon/api"
	"spillway/daemon/home"
	"spillway/daemon/launch"
	"spillway/spill/history"
	"spillway/spill/logdir"
)

// reattachEvery is how often a guest's job tries to reach a daemon that is away.
const reattachEvery = time.Second

func (o *owner) Token() string {
	token, _ := home.ReadToken(o.Home.TokenFile()) // a sandbox may hide it
	return token
}

// Attach has nothing to do, because the owner's daemon finds a job by its files.
func (*owner) Attach(history.Run, func(io.ReadWriteCloser)) (detach func()) { return func() {} }

// Token is for the socket in the guest's folder, which no daemon uses.
func (g *guest) Token() string { return g.Target.Token }

func (g *guest) Attach(job history.Run, serve func(io.ReadWriteCloser)) (detach func()) {
	ctx, detach := context.WithCancel(context.Background())
	job.End = nil
	connect := func(t launch.Target) io.ReadWriteCloser {
		limited, cancel := g.wait(launch.Patience, 0)
		defer cancel()
		c := t.Client()
		defer c.Close()
		conn, _ := c.AttachJob(limited, api.Upload{Run: job}) // we try again
		return conn
	}
	// The first try comes before the job's reply, so that the job is listed by then.
	t, conn := g.Target, connect(g.Target)
	g.attached = conn != nil
	go func() {
		for t.NoAutostart = true; ctx.Err() == nil; conn = connect(t) {
			if conn != nil {
				open := conn
				stop := context.AfterFunc(ctx, func() { open.Close() })
				serve(conn)
				stop()
			}
			time.Sleep(reattachEvery)
		}
	}()
	return detach
}

// StopJob asks a job's supervisor to stop it without the daemon, and reports whether there was one to ask.
func StopJob(t launch.Target, id string) bool {
	return slices.ContainsFunc(To(t).Folders(true), func(folder logdir.Folder) bool { return folder.StopJob(id) })
}
