package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

func spillSequence(t *testing.T, b *rig.Box, flags ...string) (pointer string) {
	t.Helper()
	pointer = pointerIn(t, b.Must(append(append([]string{"run"}, flags...), "--", "seq", "9000")...))
	equal(t, pointer, b.Read(pointer), sequence(9000))
	return pointer
}

func TestSmallOutputStartsNoDaemon(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	equal(t, "output", b.Must("run", "--", "echo", "hi"), "hi\n")
	equal(t, "status", b.Run("status").Status, 3)
	equal(t, "files besides its record", b.Shell("find ../home ../run ../tmp ! -type d ! -name .order ! -path '*/.pending/*'").Stdout, "")
}

func TestTwentyCommandsStartOneCleanDaemon(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	outputs := make([]rig.Output, 20)
	var all sync.WaitGroup
	for i := range outputs {
		all.Go(func() { outputs[i] = b.With("API_KEY=hunter2hunter2").Shell("spillway run -- seq 9000 7>>leaked") })
	}
	all.Wait()
	for _, out := range outputs {
		equal(t, "a log", b.Read(pointerIn(t, out.Stdout)), sequence(9000))
	}
	pid := b.Status().PID
	rig.Eventually(t, "only the daemon is left", func() bool { return len(b.Processes()) == 1 })
	equal(t, "mounts", b.Mounts(), []string{b.Mount()})
	equal(t, "starts", strings.Count(b.Read(b.Data.DaemonLog()), "msg=serving"), 1)
	lacks(t, b.Read(fmt.Sprintf("/proc/%d/environ", pid)), "hunter2")
	lacks(t, b.Shell(fmt.Sprintf("ls -l /proc/%d/fd", pid)).Stdout, "leaked")
	equal(t, "its directory", b.Shell(fmt.Sprintf("readlink /proc/%d/cwd", pid)).Stdout, "/\n")
	equal(t, "modes", b.Shell("stat -c %a "+string(b.Data)+" "+b.Data.TokenFile()+" "+b.Data.Socket()).Stdout, "700\n600\n600\n")
}

func TestNextCommandBringsBackACrashedDaemon(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve("--mount", b.Path("chosen"), "--socket", b.Path("chosen.sock"))
	b.Mount()
	pointer := spillSequence(t, b)
	for range 2 {
		b.Crash()
		equal(t, "the old pointer", b.Must("run", "--", "tail", "-n1", pointer), "9000\n")
		equal(t, "mounts", b.Mounts(), []string{b.Path("chosen")})
	}
	b.Must("stop")
	b.Must("run", "--", "true")
	equal(t, "after stop it stays stopped", b.Run("status").Status, 3)
}

func TestTerminationUnmountsEvenWithAFileOpen(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	daemon := b.Serve()
	socket := b.Status().Socket
	b.Mount()
	file, err := os.Open(spillSequence(t, b))
	rig.Check(t, err)
	defer file.Close()
	second := b.Run("serve")
	holds(t, second.Stderr, fmt.Sprintf("(pid %d) is already running", daemon.Process.Pid))

	rig.Check(t, daemon.Process.Signal(syscall.SIGTERM))
	rig.Eventually(t, "the daemon is gone", func() bool { return !rig.Alive(daemon.Process.Pid) })
	equal(t, "mounts", b.Mounts(), nil)
	_, err = os.Lstat(socket)
	equal(t, "the socket is gone", os.IsNotExist(err), true)
}

func TestMountReturnsAfterSomeoneUnmountsIt(t *testing.T) {
	t.Parallel()
	rig.NeedRoot(t)
	b := rig.New(t)
	pointer := spillSequence(t, b)
	rig.Check(t, syscall.Unmount(b.Mount(), syscall.MNT_DETACH))
	rig.Eventually(t, "the pointer opens", func() bool { return b.Shell("cat "+pointer).Stdout == sequence(9000) })
}

func TestStrippedEnvironmentFindsTheDaemon(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	pid := b.Serve().Process.Pid
	equal(t, "pid", b.With("XDG_RUNTIME_DIR=", "TMPDIR=").Status().PID, pid)
	holds(t, b.Run("log", "list", "--socket", b.Path("other.sock")).Stderr, "listens on "+b.Data.Socket())
}

func TestWithoutAutostartTheNextWriterAppliesTheLimits(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Must("log", "limits", "--max-bytes", "100000")
	b.Must("stop")
	alone := b.With("SPILLWAY_NO_AUTOSTART=1")
	first, _, third := spillSequence(t, alone), spillSequence(t, alone), spillSequence(t, alone)
	holds(t, third, b.Data.LogRoot())
	holds(t, alone.Run("log", "list").Stderr, "no daemon is running")
	_, err := os.Stat(first)
	equal(t, "the oldest made room", os.IsNotExist(err), true)
	equal(t, "adopted later", len(rig.JSON[api.LogList](b, "log list").Logs), 2)
	equal(t, "by its old pointer", b.Must("log", "read", third, "--lines", "3"), "3\n")
}

func TestOldestLogsMakeRoomAndArtifactsStay(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Pipe(strings.NewReader("kept"), "artifact", "put")
	b.Must("log", "limits", "--max-bytes", "100000")
	first, second, _ := spillSequence(t, b), spillSequence(t, b), spillSequence(t, b)
	_, err := os.Stat(first)
	equal(t, "the oldest is gone", os.IsNotExist(err), true)
	equal(t, "the next stays", b.Read(second), sequence(9000))
	holds(t, b.Run("log", "read", first).Stderr, "168 hours", "98 KiB", "spillway log limits")
	equal(t, "artifacts", b.Status().Project.Artifacts.UsedObjects, 1)
	holds(t, b.Must("metrics"), `spillway_log_evictions_total{project="default"} 1`)
}

func TestWithoutAMountPointersArePlainFiles(t *testing.T) {
	t.Parallel()
	t.Run("by choice", func(t *testing.T) {
		b := rig.New(t)
		holds(t, spillSequence(t, b, "--no-mount"), b.Data.LogRoot())
		holds(t, b.Must("status"), "--no-mount")
	})
	t.Run("no FUSE", func(t *testing.T) {
		// With no helper on its PATH, an ordinary user cannot mount, whatever /dev/fuse allows.
		b := rig.NewAs(t, syscall.Credential{Uid: rig.Nobody, Gid: rig.Nobody})
		b.With("PATH=/none").Serve()
		holds(t, spillSequence(t, b), b.Data.LogRoot())
		holds(t, b.Status().MountError, "fuse")
		put := rig.JSON[api.PutReply](b, "artifact put", "/etc/passwd")
		equal(t, "artifacts work", b.Must("artifact", "get", put.ID), b.Read("/etc/passwd"))
		equal(t, "doctor", b.Run("doctor").Status, 0)
	})
}

func TestSandboxedWriterUsesATempFolderThatTheDaemonScans(t *testing.T) {
	t.Parallel()
	b := rig.NewAs(t, syscall.Credential{Uid: rig.Nobody, Gid: rig.Nobody})
	b.Must("log", "list")
	b.Must("stop")
	pending := b.Data.Logs("default").Path(".pending")
	rig.Check(t, os.Chmod(pending, 0o500))
	pointer := spillSequence(t, b.With("SPILLWAY_NO_AUTOSTART=1"))
	holds(t, pointer, b.Path("tmp", "spillway-65534"))
	rig.Check(t, os.Chmod(pending, 0o700))
	equal(t, "adopted", b.Must("log", "read", "last", "--lines", "9000"), "9000\n")
	b.Must("erase", "--subject", "local")
	equal(t, "erased", b.Shell("find ../tmp -name 'stdout_*'").Stdout, "")
}

func TestBrokenStorageNeverStopsACommand(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	out := b.Run("run", "--min-free", "1000TB", "-c", "echo once >>runs; seq 100000; exit 7")
	equal(t, "status", out.Status, 7)
	holds(t, out.Stdout, "1\n2\n", "not saved: the disk is at its free-space floor", "\n100000\n")
	lacks(t, out.Stdout, "saved to")
	equal(t, "runs", b.Read(b.Path("work", "runs")), "once\n")
	holds(t, spillSequence(t, b, "--data-dir", "/dev/null/data"), b.Path("tmp"))
}

func TestForgedSideRecordsAreNotAdopted(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve()
	b.Mount()
	logs := b.Data.Logs("default")
	rig.Check(t, os.WriteFile(b.Path("work", "private"), []byte("private"), 0o600))
	rig.Check(t, os.Symlink(b.Path("work", "private"), logs.Path("stdout_symlink1.txt")))
	rig.Check(t, os.Link(b.Path("work", "private"), logs.Path("stdout_hardlink.txt")))
	rig.Check(t, syscall.Mkfifo(logs.Path("stdout_fifofifo.txt"), 0o600))
	rig.Check(t, os.WriteFile(logs.Path("stdout_honest01.txt"), []byte("honest\n"), 0o600))
	for _, name := range []string{"symlink1", "hardlink", "fifofifo", "missing1", "honest01"} {
		record := `{"subject":"local","started":"2026-01-01T00:00:00Z"}`
		rig.Check(t, os.WriteFile(logs.Path(".pending/stdout_"+name+".txt.json"), []byte(record), 0o600))
	}
	adopted := rig.JSON[api.LogList](b, "log list").Logs
	equal(t, "adopted", [2]any{len(adopted), adopted[0].ID}, [2]any{1, "stdout_honest01"})

	rig.Check(t, os.Rename(logs.Path("stdout_symlink1.txt"), logs.Path("stdout_honest01.txt")))
	lacks(t, b.Run("log", "read", "last").Stdout+b.Shell("cat "+adopted[0].Path).Stdout, "private")
	b.Must("erase", "--subject", "local")
	equal(t, "the link's target", b.Read(b.Path("work", "private")), "private")
}

func TestEphemeralDaemonLeavesNothing(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve("--ephemeral")
	holds(t, b.Status().DataDir, b.Path("tmp"))
	holds(t, spillSequence(t, b), b.Mount())
	b.Must("stop")
	equal(t, "files", b.Shell("find ../home ../run ../tmp ! -type d; find ../home ../tmp -mindepth 1 -maxdepth 1 ! -name 'spillway-[0-9]*'").Stdout, "")
}

func TestDaemonEndsWithItsDataDirectory(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	pid := b.Serve().Process.Pid
	rig.Check(t, os.Remove(b.Data.Path("daemon.lock")))
	rig.Eventually(t, "the daemon is gone", func() bool { return !rig.Alive(pid) })
	equal(t, "mounts", b.Mounts(), nil)
}

func TestNewerFormatIsRefusedByName(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	rig.Check(t, b.Data.Make())
	rig.Check(t, os.WriteFile(b.Data.Path("format"), []byte("99\n"), 0o600))
	holds(t, b.Run("serve").Stderr, "format 99", "upgrade")
	holds(t, b.Run("artifact", "list").Stderr, "format 99")
	matches, _ := filepath.Glob(b.Data.Path("badger"))
	equal(t, "untouched", len(matches), 0)
}

func TestDaemonLogAndMetricsHoldNothingPrivate(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve()
	token := rig.JSON[api.Issued](b, "credential issue").Token
	rig.Call(b, b.Client(), api.Exec, api.Command{Command: "yes private-output | head -n 9000 # private-command", Subject: "private-subject"})
	b.Pipe(strings.NewReader("private-content"), "artifact", "put", "--name", "private-name", "--subject", "private-subject")
	b.Post("private-token", "/v1/private-route", "{}")
	b.Post(token, "/v1/artifacts/get", `{"private-field":1}`)
	b.Must("erase", "--subject", "private-subject", "--reason", "private-reason")
	metrics := b.Must("metrics")
	holds(t, metrics,
		`spillway_requests_total{route="/v1/artifacts/get",outcome="invalid_artifact"} 1`,
		`spillway_request_duration_seconds_bucket{route="/v1/exec",le="+Inf"} 1`,
		`spillway_spills_total{project="default"} 1`,
		`spillway_bytes_kept_out_of_context_total{project="default"} 125000`,
		"# TYPE spillway_masks_total counter")
	audit := b.Must("audit", "--json")
	b.Must("stop")
	lacks(t, b.Read(b.Path("serve.log"))+metrics+audit, "private-", token, b.Token())
}

func TestOneCommandsLogsDoNotEvictEachOther(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Must("log", "limits", "--max-bytes", "60000")
	r := rig.JSON[api.Result](b, "run", "-c", "seq 9000; seq 9000 >&2")
	equal(t, "both pointers", b.Read(r.StdoutArtifact)+b.Read(r.StderrArtifact), sequence(9000)+sequence(9000))
}

func TestProjectWhoseFolderIsGoneStillRunsCommands(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Must("project", "create", "team")
	rig.Check(t, os.RemoveAll(b.Data.LogRoot()))
	spillSequence(t, b, "--project", "team")
}

func TestJobThatEndsDoesNotStartAStoppedDaemon(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Must("run", "--wait", "0", "-c", "until [ -e go ]; do sleep .02; done; sleep .3 &")
	b.Shell("spillway stop; touch go")
	rig.Eventually(t, "nothing runs", func() bool { return len(b.Processes()) == 0 })
}

func TestWritesSurviveAShortageOfDescriptors(t *testing.T) {
	c := newCaller(t)
	rig.NeedProgram(t, "prlimit")
	daemon, pid := c.Client(), c.Status().PID
	first, err := daemon.Save(t.Context(), "ann", "file", "first", nil)
	rig.Check(t, err)
	c.Shell(fmt.Sprintf("prlimit --pid %d --nofile=3:", pid))
	rig.Call(c.Box, daemon, api.DeleteArtifact, api.Delete{ID: first.ID, ExpectedVersion: first.Version})
	second, err := daemon.Save(t.Context(), "ann", "file", "second", nil)
	rig.Check(t, err)
	c.Crash()
	equal(t, "after a restart", rig.JSON[api.ListReply](c.Box, "artifact list").Artifacts, []api.Artifact{second.Artifact})
}

func TestSocketReturnsAfterSomeoneRemovesIt(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	pid := b.Serve().Process.Pid
	rig.Check(t, os.Remove(b.Data.Socket()))
	b.Must("artifact", "list")
	equal(t, "the same daemon", b.Status().PID, pid)
}

func TestStopOfASocketLeavesTheUsualDaemonAlone(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	pid, socket := b.Serve().Process.Pid, b.Path("run", "other.sock")
	b.With("SPILLWAY_DATA_DIR="+b.Path("other"), "SPILLWAY_SOCKET="+socket, "SPILLWAY_TOKEN="+b.Token()).Serve("--no-mount")
	b.Must("stop", "--socket", socket)
	moved := b.With("SPILLWAY_SOCKET=" + socket)
	for _, caller := range []*rig.Box{b, moved} {
		holds(t, caller.Run("stop", "--socket", socket).Stderr, "no daemon is running on "+socket)
	}
	equal(t, "the usual daemon", b.Status().PID, pid)

	holds(t, moved.Run("start").Stderr, "run `spillway stop` first")
	moved.Must("stop")
	equal(t, "the socket after that advice", moved.Must("start"), socket+"\n")
}

func TestFrozenDaemonIsNamedAndCanBeStopped(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	rig.Check(t, b.Serve().Process.Signal(syscall.SIGSTOP))
	holds(t, spillSequence(t, b), b.Data.LogRoot())
	holds(t, b.Run("artifact", "list").Stderr, "does not answer: run `spillway stop`")
	b.Must("stop")
}

func TestCommandThatOutlivesAnEphemeralDaemonLeavesNothing(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve("--ephemeral")
	holds(t, b.Must("run", "-c", "spillway stop; seq 9000"), "not saved", "\n9000\n")
	equal(t, "files", b.Shell("ls ../tmp | grep ephemeral").Stdout, "")
}

func TestPreviewSaysWhenTheStoreRefusesItsLog(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	reader := b.With("SPILLWAY_TOKEN=" + rig.JSON[api.Issued](b, "credential issue", "--access", "read_only").Token)
	holds(t, reader.Must("run", "--", "seq", "9000"), "not in the store: this takes agent access")
	equal(t, "logs", b.Status().Project.Logs.UsedLogs, 0)
}
