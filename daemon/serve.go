// Package daemon serves the store, the mounts and the supervisor over HTTP on a Unix socket.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"spillway/daemon/fleet"
	"spillway/daemon/home"
	"spillway/daemon/launch"
	"spillway/daemon/runs"
	"spillway/spill/logdir"
	"spillway/store"
	"spillway/systemd"
)

// Config is how to run a daemon.
type Config struct {
	Home     home.Dir
	Settings home.Settings
	Fleet    home.Fleet
	// Ephemeral serves a temp folder in Home's place, and removes it at the end.
	Ephemeral bool
	// ForgetOnStop is for a host in a fleet whose Home goes when it stops, as a pod's does.
	ForgetOnStop bool
	// OnDemand marks a daemon that a command started, which gives way to any other.
	OnDemand bool
	// Token, if set, becomes the owner's. TokenFile, if set, gets a copy of the owner's.
	Token, TokenFile string
	Version          string
	Logger           *slog.Logger
	// Ready is called once the daemon serves.
	Ready func(home.Dir)
}

type daemon struct {
	Config
	group   *int
	started time.Time
	store   *store.Store
	engine  engine
	// fleet is nil on a host that is in none.
	fleet   *fleet.Member
	mounts  mounts
	runs    *runs.Index
	gate    *gate
	metrics *metricSet
	// sockets is what clients were last told.
	sockets atomic.Pointer[socketState]
	// fromCaller names the variables that a command takes from whoever posts it.
	fromCaller []string
	// stopping closes when the daemon takes no more requests.
	stopping chan struct{}
	// undo holds what to close at the end, in the order opened.
	undo []func() error
}

// Serve runs a daemon until ctx ends, and leaves nothing mounted. Commands that it started run on.
func Serve(ctx context.Context, config Config) (err error) {
	d := &daemon{Config: config, started: time.Now(), gate: newGate(), stopping: make(chan struct{})}
	d.fromCaller = callerVariables(config)
	defer func() {
		for _, undo := range slices.Backward(d.undo) {
			err = errors.Join(err, undo())
		}
	}()
	listener, lock, err := d.open(ctx)
	if err != nil {
		return err
	}
	return d.serve(ctx, listener, lock)
}

func (d *daemon) atEnd(undo func() error) { d.undo = append(d.undo, undo) }

func (d *daemon) open(ctx context.Context) (listener net.Listener, lock *os.File, err error) {
	activated, err := systemd.Listener()
	if err != nil {
		return nil, nil, err
	}
	if err := d.settle(activated); err != nil {
		return nil, nil, err
	}
	if lock, err = d.lock(ctx); err != nil {
		return nil, nil, err
	}
	d.atEnd(lock.Close)
	if err := recoverFromRestore(d.Home); err != nil {
		return nil, nil, err
	}
	if err := d.prepareMounts(); err != nil {
		return nil, nil, err
	}
	if err := d.openStore(ctx); err != nil {
		return nil, nil, err
	}
	if listener, err = d.listen(activated); err != nil {
		return nil, nil, err
	}
	d.mountAll()
	d.publish(socketState{})
	return listener, lock, nil
}

// settle fills in the settings that were left to their defaults, and checks them all.
func (d *daemon) settle(activated *net.UnixListener) (err error) {
	if d.group, err = lookupGroup(d.Settings.Group); err != nil {
		return err
	}
	standard, _ := d.Home.DefaultSocket(d.group != nil)
	chosen := d.Settings.Socket
	if activated != nil {
		chosen = activated.Addr().String()
	}
	d.Settings.Socket = cmp.Or(chosen, standard)
	if err := d.Settings.Check(d.Home); err != nil {
		return err
	}
	if err := d.Home.ClaimSocketDir(d.Settings.Socket); err != nil {
		return err
	}
	for _, m := range d.Settings.Mounts {
		if err := store.CheckProjectName(m.Project); err != nil {
			return err
		}
	}
	if d.Ephemeral {
		return d.becomeEphemeral(chosen == "")
	}
	return d.Home.Make()
}

// lock makes this the data directory's one daemon. A unit takes over from one that was started on demand.
func (d *daemon) lock(ctx context.Context) (*os.File, error) {
	lock, err := d.Home.Lock()
	if last, _ := d.Home.LastDaemon(); errors.Is(err, home.ErrLocked) && last.OnDemand && os.Getenv("NOTIFY_SOCKET") != "" {
		d.Logger.Info("taking over from a daemon that was started on demand")
		if _, err := launch.Terminate(ctx, d.Home); err != nil {
			return nil, err
		}
		lock, err = d.Home.Lock()
	}
	if errors.Is(err, home.ErrLocked) {
		if err := d.Home.CheckNoRestore(); err != nil {
			return nil, err
		}
		pid, _ := d.Home.Holder()
		return nil, fmt.Errorf("a daemon (pid %d) is already running for %s: run `spillway stop` first", pid, d.Home)
	}
	return lock, err
}

// MemoryToStart estimates the bytes that a daemon takes once it has loaded a data directory.
func MemoryToStart(dir home.Dir) int64 { return store.MemoryToOpen(string(dir)) }

func (d *daemon) openStore(ctx context.Context) (err error) {
	var disk unix.Statfs_t
	if err := unix.Statfs(string(d.Home), &disk); err != nil {
		return err
	}
	d.metrics = newMetricSet()
	if err := d.prepareFleet(); err != nil {
		return err
	}
	config := runs.Config{Home: d.Home, MinFree: d.Settings.MinFree, MountPath: d.mounts.path, HostName: d.Fleet.Name(), Now: time.Now, Logger: d.Logger}
	if d.fleet != nil {
		config.Fleet = d.fleet
	}
	for _, m := range d.mounts.list() {
		config.MountDirs = append(config.MountDirs, m.Dir)
	}
	for _, standIn := range d.Home.TempSockets(d.group != nil) {
		for _, m := range d.Settings.MountBeside(standIn) {
			config.MountDirs = append(config.MountDirs, m.Dir)
		}
	}
	d.runs, d.store, err = runs.Open(config, store.Options{MinFree: cmp.Or(d.Settings.MinFree, logdir.DefaultFloor(&disk)), OnChange: d.changed})
	if err != nil {
		return err
	}
	d.atEnd(d.store.Close)
	for _, fault := range d.store.Damage() {
		d.Logger.Error("the store is damaged", "fault", fault)
	}
	if err := d.startEngine(ctx); err != nil {
		return err
	}
	return d.setOwnerToken()
}

func (d *daemon) changed(changes []store.Change) {
	d.metrics.countSpills(changes)
	if d.fleet != nil {
		d.fleet.Changed(changes)
	} else {
		d.metrics.countRemovals(changes)
	}
	d.mounts.invalidate(changes)
}

func (d *daemon) serve(ctx context.Context, listener net.Listener, lock *os.File) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	server := &http.Server{
		Handler:           d.routes(),
		ConnContext:       withPeer,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(d.Logger.Handler(), slog.LevelWarn),
	}
	var tasks sync.WaitGroup
	tasks.Go(func() { stop(server.Serve(listener)) })
	tasks.Go(func() { stop(d.keepHouse(serving, lock)) })
	tasks.Go(func() { d.feedWatchdog(serving) })
	tasks.Go(func() { d.runs.CheckNewestLogs(serving) })
	// This outlasts the requests in flight, whose logs it must still sync.
	syncing, stopSyncing := context.WithCancel(context.WithoutCancel(ctx))
	tasks.Go(func() { d.runs.KeepLogsSynced(syncing) })
	tasks.Go(func() {
		stop(d.keepSocket(serving, func(again net.Listener) { tasks.Go(func() { stop(server.Serve(again)) }) }))
	})
	_ = home.MarkListening(lock, true) // without the mark, a client that cannot reach us only waits longer
	d.Logger.Info("serving", "version", d.Version, "socket", d.Settings.Socket, "data_dir", d.Home)
	systemd.Ready()
	d.Ready(d.Home)

	<-ctx.Done()
	d.Logger.Info("stopping", "why", context.Cause(ctx).Error())
	if d.fleet != nil && !isFault(context.Cause(ctx)) {
		// The socket stays open meanwhile, since no command is to wait for this, and guests deliver there.
		_ = d.fleet.ShipLastRuns() // stopFleet says what is left
	}
	stopServing()
	_ = home.MarkListening(lock, false)
	systemd.Stopping()
	d.endRequests(server)
	stopSyncing()
	tasks.Wait()
	if cause := context.Cause(ctx); isFault(cause) {
		return cause
	}
	return nil
}
