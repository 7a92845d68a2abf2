//go:build harness

package harness

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	buriedAt      = 5001
	buried        = "--- FAIL: TestCheckout (0.02s)"
	failingScript = "seq -f 'ok   case %g passed' 5000\necho '" + buried + "'\nseq -f 'ok   later case %g passed' 5000\nexit 3\n"
)

// eachWrapped runs a test for the harnesses whose own shell tool Spillway stands in front of.
func eachWrapped(t *testing.T, test func(t *testing.T, s *session)) {
	for _, a := range []agent{claude(), openCode(), gemini()} {
		t.Run(a.name, func(t *testing.T) { test(t, newSession(t, a)) })
	}
}

func (s *session) readPointer(of int) step {
	return func(results []string) call { return s.read(pointerIn(results[of])) }
}

// filler is text of a size, in lines of 100 bytes.
func filler(size int) string {
	return strings.Repeat(strings.Repeat("x", 99)+"\n", size/100+1)[:size-1] + "$"
}

func TestSetupThenRemove(t *testing.T) {
	eachWrapped(t, func(t *testing.T, s *session) {
		s.write("short.sh", "seq 50000 | rev | cut -c1\nexit 1\n")
		s.write("whole.txt", filler(s.whole))
		s.Must("setup", s.name)
		s.Must("log", "list") // starts the daemon, which writes its token
		got := s.play(
			s.run("sh fail.sh"), s.readPointer(0), s.run("cat whole.txt"), s.run("touch denied"), s.run("mkdir unasked"),
			func([]string) call {
				token := s.read(s.Data.TokenFile())
				for _, key := range []string{"offset", "start_line", "end_line"} {
					delete(token.Args, key)
				}
				return token
			},
			s.run("sh short.sh"),
		)
		s.want("the failure", got[0], buried, "Full output saved to: ", map[string]string{
			"claude": "Exit code 3", "opencode": "[exit status 3]", "gemini": "Exit Code: 3",
		}[s.name])
		s.want("the read of the pointer", got[1], buried)
		s.want("a success that fits", got[2], filler(s.whole))
		if s.has("denied") || s.has("unasked") {
			t.Errorf("a command ran that was not allowed: %q", got[3:5])
		}
		s.wantNo("the read of the token", got[5], s.Token())
		s.want("a failure of many short lines", got[6], "Full output saved to: ")
		for _, preview := range []string{got[0], got[6]} {
			if n := strings.Count(strings.ToLower(preview), "truncated"); n != 1 || len(preview) > 10_000 {
				t.Errorf("the harness cut a preview, or it is too long at %d bytes:\n%.1000s", len(preview), preview)
			}
		}
		s.want("the list of logs", s.Must("log", "list"), "sh fail.sh")
		if left, _ := filepath.Glob(s.Path("home/.gemini/tmp/*/spillway-*")); len(left) > 0 {
			t.Errorf("previews were left where erasure does not reach: %q", left)
		}

		s.Must("setup", s.name, "--remove")
		if now := s.Read(s.Path("home", s.settings)); now != s.rules {
			t.Errorf("the settings are now:\n%s", now)
		}
		got = s.play(s.run("sh fail.sh"), s.run("cat whole.txt"))
		s.wantNo("the failure, unwrapped,", got[0], buried)
		s.want("a success that fits, unwrapped,", got[1], filler(s.whole))
	})
}

func TestOneRepositoryWithPlainFiles(t *testing.T) {
	eachWrapped(t, func(_ *testing.T, s *session) {
		s.Must("setup", s.name, "--here", "--no-mount")
		got := s.play(s.run("sh fail.sh"), s.readPointer(0), s.run("touch denied"))
		s.want("the failure", got[0], buried, s.Path("home"))
		s.want("the read of the pointer", got[1], buried)
		if s.has("denied") {
			s.T.Errorf("a denied command ran: %s", got[2])
		}
	})
}

func TestSetUpForTheUserAndTheRepository(t *testing.T) {
	eachWrapped(t, func(t *testing.T, s *session) {
		s.Must("setup", s.name)
		s.Must("setup", s.name, "--here")
		s.want("the failure", s.play(s.run("sh fail.sh"))[0], buried)
		if logs := s.Must("log", "list"); strings.Count(logs, "sh fail.sh") != 1 {
			t.Errorf("one command should leave one log:\n%s", logs)
		}
	})
}

func TestBrokenStorage(t *testing.T) {
	eachWrapped(t, func(t *testing.T, s *session) {
		s.Must("setup", s.name)
		if err := os.RemoveAll(string(s.Data)); err != nil {
			t.Fatal(err)
		}
		s.write("once.sh", "echo once >> runs\n"+failingScript)
		s.write(string(s.Data), "a file where the data directory was")
		got := s.play(s.run("sh once.sh"), s.readPointer(0))
		if runs := s.Read(filepath.Join(s.Work, "runs")); runs != "once\n" {
			t.Errorf("it ran %q", runs)
		}
		s.want("the read of the pointer", got[1], buried)
		if err := os.Remove(string(s.Data)); err != nil {
			t.Fatal(err)
		}
	})
}

func TestOpenCodeTimeout(t *testing.T) {
	s := newSession(t, openCode())
	s.Must("setup", "opencode")
	slow := s.shell("sh -c 'sh fail.sh; sleep 100'")
	slow.Args["timeout"] = 2000
	got := s.play(do(slow), s.run("sh -c 'sleep 2 & echo started'"), s.run("sh -c 'seq 1999'"))
	s.want("a command that timed out", got[0], "ok   case 1 passed", buried, "Full output saved to: ")
	s.want("a command that left a child", got[1], "started\n", "a background process is still running")
	s.wantNo("the most lines that fit", got[2], "truncated")
}
