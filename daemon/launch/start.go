package launch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"spillway/daemon/client"
	"spillway/daemon/home"
	"spillway/spill/proc"
)

const (
	// Patience is how long a wrapped command waits for the daemon before it does without.
	Patience = 5 * time.Second

	startTimeout = 30 * time.Second
	poll         = 5 * time.Millisecond
	maxDaemonLog = 1 << 20
	// readyWord, on its standard output, is how a daemon tells its starter that it serves. Anything else is why not.
	readyWord = "ready"
)

// Start returns once a daemon answers. Of many callers at once, one starts it, unless systemd does.
func (t Target) Start(ctx context.Context) error {
	if t.Home.Ephemeral() {
		return fmt.Errorf("%w: the ephemeral one of %s has ended", client.ErrNoDaemon, t.Home)
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if left, err := t.leaveToUnit(ctx); err != nil {
		return err
	} else if left {
		_, err = t.awaitHolder(ctx)
		return err
	}
	if err := t.Home.Make(); err != nil {
		return err
	}
	turn := flock.New(t.Home.Path(home.StartLockFile))
	if _, err := turn.TryLockContext(ctx, poll); err != nil {
		return fmt.Errorf("cannot start the daemon: %w", err)
	}
	defer turn.Close()
	if running, err := t.awaitHolder(ctx); running || err != nil {
		return err
	}
	last, ran := t.Home.LastDaemon()
	err := t.spawn(ctx, t.Settings.Over(last.Settings))
	if err != nil && ran && ctx.Err() == nil {
		// The last daemon's folders may not have survived a reboot.
		err = t.spawn(ctx, t.Settings)
	}
	if err != nil {
		if running, _ := t.awaitHolder(ctx); running {
			return nil
		}
	}
	return err
}

// awaitHolder waits out a daemon that is starting or stopping, and reports whether one then answers.
// It stops one of an earlier release, unless a person or a unit started that.
func (t Target) awaitHolder(ctx context.Context) (running bool, err error) {
	for {
		if _, held := t.Home.Holder(); !held {
			return false, nil
		}
		if err := t.Home.CheckNoRestore(); err != nil {
			return false, err
		}
		socket := t.Home.Socket()
		if err := client.Ping(ctx, socket); err == nil {
			if chosen := t.Settings.Socket; chosen != "" && home.Resolve(chosen) != home.Resolve(socket) {
				return true, fmt.Errorf("the daemon of %s listens on %s, not %s: drop --socket, or run `spillway stop` first", t.Home, socket, chosen)
			}
			return true, nil
		} else if last, _ := t.Home.LastDaemon(); errors.Is(err, client.ErrOutdated) && last.OnDemand {
			_, err = Terminate(ctx, t.Home)
			return err != nil, err
		} else if errors.Is(err, os.ErrPermission) || errors.Is(err, client.ErrOutdated) {
			return true, err
		}
		select {
		case <-ctx.Done():
			return true, fmt.Errorf("a daemon holds %s but does not answer on %s: run `spillway stop`", t.Home, socket)
		case <-time.After(poll):
		}
	}
}

func (t Target) spawn(ctx context.Context, settings home.Settings) error {
	log, err := t.openLog()
	if err != nil {
		return err
	}
	defer log.Close()
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer null.Close()
	answers, answering, err := os.Pipe()
	if err != nil {
		return err
	}
	defer answers.Close()
	daemon, err := os.StartProcess(Self, arguments(t.Home, settings), &os.ProcAttr{
		Dir:   "/",
		Env:   minimalEnvironment(),
		Files: []*os.File{null, answering, log},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	answering.Close()
	if err != nil {
		return fmt.Errorf("cannot start the daemon: %w", err)
	}
	go func() { _, _ = daemon.Wait() }() // a long-lived caller must not collect zombies

	defer context.AfterFunc(ctx, func() { answers.Close() })()
	answer, err := io.ReadAll(answers)
	switch answer = bytes.TrimSpace(answer); {
	case string(answer) == readyWord:
		return nil
	case err != nil || len(answer) == 0:
		return fmt.Errorf("the daemon did not start: see %s, or run `spillway serve` to watch it", t.Home.DaemonLog())
	}
	return fmt.Errorf("cannot start the daemon: %s", answer)
}

// openLog starts the file over once it is large. With no room for one, the daemon still starts.
func (t Target) openLog() (*os.File, error) {
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if info, err := os.Stat(t.Home.DaemonLog()); err == nil && info.Size() > maxDaemonLog {
		flags |= os.O_TRUNC
	}
	if log, err := os.OpenFile(t.Home.DaemonLog(), flags, 0o600); err == nil {
		return log, nil
	}
	return os.OpenFile(os.DevNull, os.O_WRONLY, 0)
}

func arguments(dir home.Dir, s home.Settings) []string {
	args := append(strings.Fields(proc.DaemonCommand), "--data-dir", string(dir), "--socket", s.Socket, "--group", s.Group)
	for _, m := range s.Mounts {
		args = append(args, "--mount", m.Project+"="+m.Dir)
	}
	if s.NoMount {
		args = append(args, "--no-mount")
	}
	if s.MinFree != 0 {
		args = append(args, "--min-free", strconv.FormatInt(s.MinFree, 10))
	}
	return args
}

// minimalEnvironment keeps the secrets of whoever happened to start the daemon from its later commands.
func minimalEnvironment() (env []string) {
	for _, name := range []string{"PATH", "HOME", "USER", "LOGNAME", "LANG", "TMPDIR", "XDG_RUNTIME_DIR"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}
