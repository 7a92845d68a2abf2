package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/integration/rig"
)

// The rule of these tests: every file that Spillway writes is either reachable by erasure, or its reply says that it is not.

const (
	// private is in the output of printPrivate, and in no command's line. privateLine is in that line alone.
	private, privateLine = "private-4242", "line-of-ann"
	printPrivate         = ": " + privateLine + "; yes private-$((4241+1)) | head -n 9000"
	outOfReach           = "erasure does not reach"
)

// leftovers searches the whole box, its working directory included.
func leftovers(b *rig.Box) string {
	root := *b
	root.User = nil
	return root.Shell("grep -rl --exclude-dir=fs -e " + private + " -e " + privateLine + " " + b.Dir).Stdout
}

func erase(b *rig.Box) api.ErasureReply {
	return rig.JSON[api.ErasureReply](b, "erase", "--subject", "ann")
}

func runPrivate(b *rig.Box, flags ...string) string {
	out := b.Run(append(append([]string{"run", "--subject", "ann"}, flags...), "-c", printPrivate)...)
	return out.Stdout + out.Stderr
}

func asGuest(b *rig.Box) *rig.Box {
	return b.With("SPILLWAY_TOKEN=" + rig.JSON[api.Issued](b, "credential issue").Token)
}

func awaitQuiet(b *rig.Box) {
	rig.Eventually(b.T, "only the daemon is left", func() bool { return len(b.Processes()) <= 1 })
}

func TestErasureAfterEveryRoute(t *testing.T) {
	t.Parallel()
	readOnlyLogs := func(b *rig.Box) *rig.Box {
		b.Shell("mkdir own; chmod 500 " + b.Data.Logs("default").Path(".pending") + " " + string(b.Data.Logs("default")))
		return b.With("TMPDIR=" + b.Path("work", "own"))
	}
	shell := func(line string) func(*rig.Box) string {
		return func(b *rig.Box) string {
			return b.With("SPILLWAY_SUBJECT=ann", "LINE="+printPrivate).Shell("exec 2>&1; " + line).Stdout
		}
	}
	for name, route := range map[string]struct {
		// take sends a log on its way, and returns the reply.
		take       func(*rig.Box) string
		outOfReach bool
	}{
		"the store":           {take: shell(`spillway run -c "$LINE"`)},
		"no daemon":           {take: shell(`spillway stop; SPILLWAY_NO_AUTOSTART=1 spillway run -c "$LINE"`)},
		"a spill_dir":         {take: shell(`spillway run --spill-dir chosen -c "$LINE"`)},
		"spill":               {take: shell(`sh -c "$LINE" | spillway spill`)},
		"a job":               {take: shell(`spillway run --wait 0 -c "sleep .1; $LINE"`)},
		"a later log":         {take: shell(`spillway run -c "(sleep .3; $LINE) &"`)},
		"a tap":               {take: shell(`spillway run -c "($LINE; false) 2>&1 | tail -1"`)},
		"a lost reply":        {take: shell(`spillway run -c ": ` + privateLine + `; echo private-\$((4241+1))" >/dev/full`)},
		"a killed supervisor": {take: shell(`spillway run -c "$LINE; sleep .2; kill -9 \$PPID"`)},
		"the socket": {take: func(b *rig.Box) string {
			body, _ := json.Marshal(api.Command{Command: printPrivate, Subject: "ann"})
			return b.Finish(b.Program("curl", "-s", "--unix-socket", b.Data.Socket(), "--oauth2-bearer", b.Token(), "-d", string(body), "http://localhost/v1/exec")).Stdout
		}},
		"a sandbox with the socket": {take: func(b *rig.Box) string { return runPrivate(readOnlyLogs(b)) }},
		"a sandbox without": {outOfReach: true, take: func(b *rig.Box) string {
			return runPrivate(readOnlyLogs(b).With("SPILLWAY_SOCKET="+b.Path("none"), "SPILLWAY_NO_AUTOSTART=1"))
		}},
		"root with the user's settings": {take: func(b *rig.Box) string {
			root := *b
			root.User = nil
			return runPrivate(&root)
		}},
		"a file that no record explains": {take: func(b *rig.Box) string {
			return b.Shell("sh -c '" + printPrivate + "' >" + b.Data.Logs("default").Path("stdout_orphan01.txt")).Stdout
		}},
		"a project that does not exist": {outOfReach: true, take: shell(`spillway stop; SPILLWAY_NO_AUTOSTART=1 spillway run --project typo -c "$LINE"`)},
		"a data directory that is away": {outOfReach: true, take: shell(`cd ~/.local/state; mv spillway away; spillway run -c "$LINE"; mv spillway new; mv away spillway`)},
		"a guest's spill_dir":           {outOfReach: true, take: func(b *rig.Box) string { return runPrivate(asGuest(b), "--spill-dir", "chosen") }},
		"a read-only token": {outOfReach: true, take: func(b *rig.Box) string {
			return runPrivate(b.With("SPILLWAY_TOKEN=" + rig.JSON[api.Issued](b, "credential issue", "--access", "read_only").Token))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := rig.NewAs(t, syscall.Credential{Uid: rig.Nobody, Gid: rig.Nobody})
			b.Must("log", "list")
			reply := route.take(b)
			awaitQuiet(b)
			if leftovers(b) == "" {
				t.Fatalf("nothing was written: %.500s", reply)
			}
			b.Shell("chmod -R u+w " + b.Data.LogRoot())
			equal(t, "clean", erase(b).Clean, true)
			equal(t, "the reply says that "+outOfReach+" it", strings.Contains(reply, outOfReach), route.outOfReach)
			if !route.outOfReach {
				equal(t, "what is left", leftovers(b), "")
			}
		})
	}
}

func TestGuestRemovesItsCopiesAtItsNextContact(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"after an outage": {"--socket", "none"}, "with no mount": nil} {
		for _, contact := range []string{"run -- true", "log list --project default", "mcp", "status"} {
			t.Run(name+", "+contact, func(t *testing.T) {
				t.Parallel()
				b := rig.New(t)
				b.Serve("--no-mount")
				guest := asGuest(b).With("SPILLWAY_NO_AUTOSTART=1")
				if flags == nil { // the stored file is then out of the guest's sight, as another user's would be
					b.Must("log", "limits", "--max-log-bytes", "50000")
				}
				holds(t, runPrivate(guest, flags...), outOfReach)
				kept := rig.JSON[api.Result](guest, "run", append(flags, "--subject", "bob", "--", "seq", "20000")...).StdoutArtifact
				erase(b)
				equal(t, "a copy is left", leftovers(b) != "", true)
				guest.Must(strings.Fields(contact)...)
				equal(t, "what is left", leftovers(b), "")
				equal(t, "the history", commands(history(b, "--subject", "ann")), nil)
				holds(t, b.Read(kept), "\n20000\n")
			})
		}
	}
}

func TestGuestsRunThatIsErasedMidwayPrintsNoPointer(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve()
	reply := asGuest(b).Must("run", "--subject", "ann", "-c", printPrivate+"; SPILLWAY_TOKEN= spillway erase --subject ann")
	holds(t, reply, "was not saved: the log was erased")
	lacks(t, reply, outOfReach, "saved to")
	equal(t, "what is left", leftovers(b), "")
}

func TestErasureAfterTheDataDirectoryWasAway(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve()
	runPrivate(b)
	token, socket := b.Token(), b.Data.Socket()
	b.Must("log", "list")
	rig.Check(t, os.Rename(string(b.Data), b.Path("away")))
	meanwhile := b.ClientWith(client.Config{Token: token, Socket: socket})
	_, err := client.Call(t.Context(), meanwhile, api.Erase, api.Erasure{Selector: api.Selector{Subject: "ann"}})
	holds(t, fmt.Sprint(err), "the data directory is no longer at")
	rig.Check(t, os.Rename(b.Path("away"), string(b.Data)))
	erased := erase(b)
	equal(t, "the erasure", [3]any{erased.Deleted[api.LogSection], erased.Clean, leftovers(b)}, [3]any{1, true, ""})
}

func TestSpillDirThatIsAwayIsResidual(t *testing.T) {
	t.Parallel()
	rig.NeedRoot(t)
	for name, way := range map[string][2]string{
		"unmounted": {"umount disk", "mount --bind real disk"},
		"moved":     {"mv disk/logs disk/other", "mv disk/other disk/logs"},
	} {
		for _, adopted := range []bool{true, false} {
			t.Run(fmt.Sprint(name, ", adopted before: ", adopted), func(t *testing.T) {
				t.Parallel()
				b := rig.New(t)
				b.Shell("mkdir -p real disk/logs; mount --bind real disk")
				defer b.Shell("umount disk")
				runPrivate(b, "--spill-dir", "disk/logs")
				if adopted {
					b.Must("log", "list")
				}
				b.Shell(way[0])
				for range 2 { // and again after a restart
					out := b.Run("erase", "--subject", "ann")
					holds(t, out.Stderr, "could not remove "+b.Path("work", "disk", "logs", "stdout_"))
					erased := erase(b)
					equal(t, "while it is away", [3]any{out.Status, erased.Clean, erased.Residual[api.LogSection]}, [3]any{1, false, 1})
					b.Must("stop")
				}
				b.Shell(way[1])
				equal(t, "once it is back", [2]any{erase(b).Clean, leftovers(b)}, [2]any{true, ""})
			})
		}
	}
}

func TestErasureReachesAGeminiPreviewThatWasNeverRead(t *testing.T) {
	b := wrappedBox(t, "gemini", "--subject", "ann")
	content := "<untrusted_context>\nOutput: " + strings.Repeat(private+"\n", 9000) + "Process Group PGID: 7\n</untrusted_context>"
	holds(t, b.Read(geminiHook(b, "run_shell_command", map[string]string{"command": privateLine}, content)), private)
	equal(t, "the erasure", [2]any{erase(b).Clean, leftovers(b)}, [2]any{true, ""})
}
