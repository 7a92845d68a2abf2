package integration

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

func nobodysBox(t *testing.T) *rig.Box {
	t.Helper()
	return rig.NewAs(t, syscall.Credential{Uid: rig.Nobody, Gid: rig.Nobody})
}

// postFrom has curl post a command after some shell code, and returns what the command printed.
func postFrom(b *rig.Box, before, command string) string {
	b.T.Helper()
	curl := rig.NeedProgram(b.T, "curl")
	out := b.With("SOCKET="+b.Data.Socket(), "TOKEN="+b.Token(), fmt.Sprintf(`BODY={"cwd": %q, "command": %q}`, b.Work, command)).
		Shell(before + " " + curl + ` -sS --unix-socket "$SOCKET" -H "Authorization: Bearer $TOKEN" -d "$BODY" http://localhost/v1/exec`)
	return rig.Decode[api.Result](b, out).Stdout
}

func TestDaemonShedsWhatItsStarterHad(t *testing.T) {
	t.Parallel()
	rig.NeedRoot(t) // only root may raise its priority again
	const (
		starter = `umask 000; ulimit -S -t 50 -n 60 -f 5000 -s 4000 -u 3000 -v 6000000; trap '' HUP INT QUIT USR1 TSTP TTIN TTOU
			PATH=/venv/bin:$PATH LANG=POSIX nice ionice -c3 chrt --batch 0 taskset -c 0 choom -n 500 -- env --block-signal=USR2 `
		describe = `umask; ulimit -a; nice; ionice; chrt -p $$ | cut -d: -f2; echo $PATH $LANG; cat /proc/self/oom_score_adj; grep -E '^(Sig[IB]|Cpus_allowed:)' /proc/self/status`
	)
	b := rig.New(t)
	var commands, daemons []string
	for _, prefix := range []string{"", starter} {
		holds(t, pointerIn(t, b.Shell(prefix+"spillway run -- seq 9000").Stdout), b.Mount())
		commands = append(commands, postFrom(b, "", describe))
		// Every thread counts, since any of them may start a command.
		daemons = append(daemons, b.Shell(fmt.Sprintf(`cd /proc/%d; cat limits; grep -z ^PATH= environ
			{ cut -d' ' -f19,41 task/*/stat; grep -hE '^(Umask|Cpus_allowed):' task/*/status; ionice -p $(ls task); } | sort -u`, b.Status().PID)).Stdout)
		b.Must("stop")
	}
	holds(t, commands[1], "SigIgn:\t0000000000000000", "SigBlk:\t0000000000000000", "SCHED_OTHER")
	equal(t, "a posted command", commands[1], commands[0])
	equal(t, "the daemon", daemons[1], daemons[0])
}

func TestPostedCommandHasTheUsualLimitOnOpenFiles(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	for _, soft := range []string{"60", "1024", "4096"} {
		equal(t, "the start", b.Shell("ulimit -n 4096; ulimit -Sn "+soft+"; spillway log list").Status, 0)
		equal(t, "a command's, after "+soft, postFrom(b, "", "ulimit -Sn"), "1024\n")
		own := strings.Fields(b.Shell(fmt.Sprintf("grep 'open files' /proc/%d/limits", b.Status().PID)).Stdout)
		equal(t, "the daemon's soft limit is its hard one", own[3], own[4])
		b.Must("stop")
	}
}

func TestNoDaemonStartsUnderAHardLimitThatWouldKillIt(t *testing.T) {
	t.Parallel()
	for limit, named := range map[string]string{
		"-t 5 -n 40": "CPU time (ulimit -t)", "-n 40": "open files", "-f 10000": "file size", "-v 3000000": "virtual memory", "-d 900000": "data size", "-u 500": "processes",
	} {
		b := nobodysBox(t)
		limited := func(line string) rig.Output { return b.Shell("ulimit " + limit + "; " + line) }
		pointer := pointerIn(t, limited("spillway run -- seq 9000").Stdout)
		holds(t, pointer, b.Data.LogRoot())
		equal(t, "the log", b.Read(pointer), sequence(9000))
		holds(t, limited("spillway log list").Stderr, "hard limit on "+named)
		holds(t, limited("spillway doctor").Stdout, "fix: run `spillway doctor` once in a shell without that limit")
		equal(t, "status", b.Run("status").Status, 3)

		holds(t, b.Must("log", "list"), "seq 9000")
		holds(t, limited("spillway log list").Stdout, "seq 9000")
	}
}

func TestDaemonWorksAtTheLowestLimitsThatItAccepts(t *testing.T) {
	t.Parallel()
	if rig.Race() {
		return // the detector needs more memory than any limit allows
	}
	b := nobodysBox(t)
	out := b.Shell("ulimit -f 262144 -v 4194304 -d 1048576 -n 1024; seq 30000 | spillway artifact put && spillway doctor")
	equal(t, out.Stdout+out.Stderr, out.Status, 0)
}

func TestPostedCommandTakesItsCallersPathAndUmask(t *testing.T) {
	t.Parallel()
	const describe = "umask; echo $PATH"
	for name, start := range map[string]func(*rig.Box){
		"on demand": func(b *rig.Box) { b.Must("log", "list") }, "by hand": func(b *rig.Box) { b.Serve() },
	} {
		t.Run(name, func(t *testing.T) {
			b := rig.New(t)
			start(b)
			equal(t, "a caller", postFrom(b, "umask 027; PATH=/mine:/bin", describe), "0027\n/mine:/bin\n")
			equal(t, "the next", postFrom(b, "umask 0; PATH=/usr/bin", describe), "0000\n/usr/bin\n")
			holds(t, postFrom(b, "env -i", describe), "/usr/local/bin:")
			result := rig.Call(b, b.Client(), api.Exec, api.Command{Command: "echo $PATH", Env: map[string]string{"PATH": "/given:/bin"}})
			equal(t, "with env", result.Stdout, "/given:/bin\n")
		})
	}
}

func TestPostedCommandTakesNothingFromAPeerThatCannotBeTrustedOrSeen(t *testing.T) {
	t.Parallel()
	rig.NeedRoot(t)
	b := rig.New(t)
	const caller, describe = "umask 077; PATH=/mine:$PATH", "umask; echo $PATH $LANG $TMPDIR"
	b.Must("log", "list")
	holds(t, postFrom(b, caller, describe), "0077\n/mine:", " C.UTF-8 "+b.Path("tmp"))
	setuid := postFrom(b, caller+" setpriv --ruid 65534", describe)
	holds(t, setuid, "0022\n/usr/local/")
	lacks(t, setuid, "/mine", "C.UTF-8", b.Path("tmp"))
	b.Must("stop")

	// The daemon is in a container, and its caller outside.
	contained := b.Program("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", "spillway log list --no-mount && touch started && cat; spillway stop")
	input, err := contained.StdinPipe()
	rig.Check(t, err)
	rig.Check(t, contained.Start())
	rig.Eventually(t, "the daemon has started", func() bool { return b.Shell("test -e started").Status == 0 })
	equal(t, "a peer that cannot be seen", postFrom(b, caller, describe), setuid)
	input.Close()
	rig.Check(t, contained.Wait())
}

// otherVersion writes a copy of the binary that names another version.
func otherVersion(b *rig.Box, path string) {
	b.T.Helper()
	program := []byte(b.Read(rig.Binary()))
	const line = "\nmod\tspillway\t"
	_, version, _ := bytes.Cut(program, []byte(line))
	putSettings(b, path, string(bytes.ReplaceAll(program, append([]byte(line), version[:3]...), []byte(line+"NEW"))))
}

func TestInstalledBinaryStartsAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	const upgraded, same = true, false
	for name, c := range map[string]struct {
		change string
		want   bool
	}{
		"replaced":              {"mv new v1/spillway", upgraded},
		"moved aside":           {"mv v1/spillway v1/old; mv new v1/spillway", upgraded},
		"linked anew":           {"ln -sfn ../new bin/spillway", upgraded},
		"deleted, as by go run": {"rm -r v1 bin", same},
		"replaced by rubbish":   {"rm v1/spillway; install /dev/null v1/spillway", same},
		"truncated":             {"truncate -s 1M new; mv new v1/spillway", same},
		"made by another user":  {"chown 65534 new; mv new v1/spillway", same},
	} {
		t.Run(name, func(t *testing.T) {
			if strings.Contains(c.change, "chown") {
				rig.NeedRoot(t)
			}
			b := rig.New(t)
			for _, run := range []string{"run", "run --wait 60"} {
				otherVersion(b, filepath.Join(b.Work, "new"))
				out := b.Shell(`rm -rf v1 bin; mkdir v1 bin; cp "$(type -p spillway)" v1; ln -s ../v1/spillway bin; bin/spillway log list
					bin/spillway ` + run + ` --cwd .. -c 'cd work; ` + c.change + `; spillway stop; seq 9000'`)
				holds(t, pointerIn(t, out.Stdout), b.Mount())
				equal(t, run+" started the new binary", strings.HasPrefix(b.Status().Version, "NEW"), c.want)
				holds(t, b.Processes()[b.Status().PID], "spillway serve --on-demand")
				b.Must("stop")
				rig.Check(t, os.RemoveAll(filepath.Join(b.Work, "new")))
			}
		})
	}
}

func TestStatusAndDoctorNameADaemonOfAnotherVersion(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	otherVersion(b, b.Path("other"))
	equal(t, "its start", b.Shell("../other log list").Status, 0)
	for _, command := range []string{"status", "status --json", "doctor"} {
		out := b.Shell("spillway " + command)
		equal(t, command, out.Status, 0)
		holds(t, out.Stdout+out.Stderr, "the daemon is version NEW", "spillway stop")
	}
	b.Must("stop")
	lacks(t, b.Must("doctor")+b.Run("status").Stderr, "the daemon is version")
}
