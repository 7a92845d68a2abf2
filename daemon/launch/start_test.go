package launch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/daemon/home"
)

// Start runs this program again, so the test binary plays the daemon.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		Answer(fakeDaemon(home.Dir(os.Args[slices.Index(os.Args, "--data-dir")+1]), os.Args[slices.Index(os.Args, "--socket")+1]))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// fakeDaemon says in the daemon's log that it started, and with which variables.
func fakeDaemon(dir home.Dir, socket string) error {
	fmt.Fprintln(os.Stderr, "started with", os.Environ())
	lock, err := dir.Lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	if socket == "" {
		socket = dir.Path("default.sock")
	}
	_ = os.Remove(socket)
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	if err := errors.Join(os.WriteFile(dir.Path("format"), nil, 0o600), dir.SaveDaemon(home.DaemonInfo{Settings: home.Settings{Socket: socket}, OnDemand: true})); err != nil {
		return err
	}
	current := os.Remove(dir.Path("next-is-outdated"))
	Answer(nil)
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if current != nil {
			w.Header().Set(api.ProtocolHeader, api.Protocol)
		}
	}))
}

func newTarget(t *testing.T) Target {
	dir, err := os.MkdirTemp("", "sw-") // a test's own folder is too long for a socket's path
	check(t, err)
	t.Setenv("HOME", dir)
	t.Setenv("XDG_RUNTIME_DIR", dir)
	target := Target{Home: home.Dir(dir + "/data")}
	t.Cleanup(func() {
		_, err := Terminate(context.Background(), target.Home)
		check(t, errors.Join(err, os.RemoveAll(dir)))
	})
	return target
}

func daemonLog(target Target) string {
	text, _ := os.ReadFile(target.Home.DaemonLog())
	return string(text)
}

func TestManyCallersStartOneDaemon(t *testing.T) {
	target := newTarget(t)
	t.Setenv("CALLERS_SECRET", "x")
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if err := target.Start(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	check(t, client.Ping(t.Context(), target.Home.Socket()))
	if log := daemonLog(target); strings.Count(log, "started") != 1 || strings.Contains(log, "CALLERS_SECRET") {
		t.Errorf("the daemon's log: %s", log)
	}
}

func TestDaemonsReasonForFailingReachesTheCaller(t *testing.T) {
	target := newTarget(t)
	target.Settings.Socket = target.Home.Path("missing", "socket")
	if err := target.Start(t.Context()); err == nil || !strings.Contains(err.Error(), "missing/socket: bind: no such file") {
		t.Errorf("got %v", err)
	}
}

func TestReviveStartsOnlyADaemonThatRanBefore(t *testing.T) {
	target := newTarget(t)
	running := func() bool {
		_, held := target.Home.Holder()
		return held
	}
	if target.Revive(t.Context()); running() {
		t.Fatal("one that never ran was started")
	}
	check(t, target.Start(t.Context()))
	_, err := Terminate(t.Context(), target.Home)
	check(t, err)
	// The last daemon's folder did not survive a reboot.
	check(t, target.Home.SaveDaemon(home.DaemonInfo{Settings: home.Settings{Socket: target.Home.Path("gone", "socket")}, OnDemand: true}))
	if (Target{Home: target.Home, NoAutostart: true}).Revive(t.Context()); running() {
		t.Fatal("one was started against the caller's wish")
	}
	if target.Revive(t.Context()); !running() {
		t.Errorf("none was started: %s", daemonLog(target))
	}
}

func TestOutdatedDaemonIsReplacedOnlyIfItWasStartedOnDemand(t *testing.T) {
	for _, onDemand := range []bool{true, false} {
		target := newTarget(t)
		check(t, errors.Join(target.Home.Make(), os.WriteFile(target.Home.Path("format"), nil, 0o600), os.WriteFile(target.Home.Path("next-is-outdated"), nil, 0o600)))
		check(t, target.Start(t.Context()))
		last, _ := target.Home.LastDaemon()
		last.OnDemand = onDemand
		check(t, target.Home.SaveDaemon(last))
		_, err := client.Call(t.Context(), target.Client(), api.Erase, api.Erasure{})
		if starts := strings.Count(daemonLog(target), "started"); errors.Is(err, client.ErrOutdated) == onDemand || (starts == 2) != onDemand {
			t.Errorf("started on demand: %v; %d starts, and %v", onDemand, starts, err)
		}
	}
}

func TestPingTellsAbsentFromFrozen(t *testing.T) {
	socket := string(newTarget(t).Home) + ".sock"
	if err := client.Ping(t.Context(), socket); !errors.Is(err, client.ErrNoDaemon) {
		t.Errorf("with no socket: %v", err)
	}
	listener, err := net.Listen("unix", socket)
	check(t, err)
	defer listener.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := client.Ping(ctx, socket); !errors.Is(err, client.ErrNoAnswer) {
		t.Errorf("with a listener that never answers: %v", err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
