//go:build harness

package harness

import (
	"path/filepath"
	"regexp"
	"testing"

	"spillway/integration/rig"
)

func TestClaudeKeepsItsShell(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh"} {
		t.Run(shell, func(t *testing.T) {
			s := newSession(t, claude())
			s.Env = append(s.Env, "SHELL=/bin/sh", "CLAUDE_CODE_SHELL="+rig.NeedProgram(t, shell))
			s.write(s.Path("home", s.settings), `{"permissions": {"allow": ["Bash"]}}`)
			s.write(s.Path("home", "."+shell+"rc"), "greet() { echo hello from my rc; }\n")
			s.Must("setup", "claude")
			got := s.play(s.run("cd sub"), s.run("pwd; greet; echo ${ZSH_VERSION:+zsh}${BASH_VERSION:+bash}"), s.run("sh ../fail.sh"))
			s.want("the next command", got[1], filepath.Join(s.Work, "sub")+"\nhello from my rc\n"+shell)
			s.want("the failure", got[2], buried)
		})
	}
}

func TestClaudeBackgroundCall(t *testing.T) {
	t.Parallel()
	s := newSession(t, claude())
	s.Must("setup", "claude")
	server := s.shell("sh -c 'echo listening; sh fail.sh | tail -n +2; until [ -e stop ]; do sleep 0.1; done'")
	server.Args["run_in_background"] = true
	got := s.play(do(server), func(results []string) call {
		output := regexp.MustCompile(`/\S+\.output`).FindString(results[0])
		return s.shell("sh -c 'until grep -q Live " + output + "; do sleep 0.1; done; cat " + output + "'")
	}, s.readPointer(1), s.run("sh -c ': > stop'"))
	s.want("the output so far", got[1], "listening\nok   case 2 passed", "Live log: ")
	s.want("the read of the live log", got[2], buried)
}

func TestClaudeTimeoutShowsWhereACommandHangs(t *testing.T) {
	t.Parallel()
	s := newSession(t, claude())
	s.write(s.Path("home", s.settings), `{"permissions": {"allow": ["Bash"]}}`)
	s.Must("setup", "claude")
	hang := func(lines string) step {
		slow := s.shell("seq -f 'ok case %g' " + lines + "; echo HANGS; sleep 8")
		slow.Args["timeout"] = 2000
		return do(slow)
	}
	got := s.play(hang("500"), hang("50000"))
	s.want("a short output", got[0], "ok case 500\nHANGS")
	s.want("a long output", got[1], "ok case 50000\nHANGS", "Live log: ")
}

func TestClaudeHooksServersAndOwnPrefix(t *testing.T) {
	t.Parallel()
	for _, prefix := range []string{"", "own prefix"} {
		t.Run("with "+prefix, func(t *testing.T) {
			s := newSession(t, claude())
			settings := object{
				"permissions":                object{"allow": []string{"Bash", "mcp__notes"}},
				"enableAllProjectMcpServers": true,
				"hooks": object{"PreToolUse": []object{{"hooks": []object{{
					"type": "command", "command": `if grep -q forbidden; then echo "my hook says no, in $0" >&2; exit 2; fi`,
				}}}}},
			}
			if prefix != "" {
				s.write(prefix, "#!/bin/bash\necho \"$1\" >> '"+s.Path("seen")+"'\nexec bash --norc -c \"$1\"\n")
				settings["env"] = object{"CLAUDE_CODE_SHELL_PREFIX": filepath.Join(s.Work, prefix)}
			}
			s.write(s.Path("home", s.settings), jsonText(settings))
			s.write(s.Path("home", ".bashrc"), "echo noise that would break a protocol\n")
			s.write(".mcp.json", jsonText(object{"mcpServers": object{"notes": object{
				"command": rig.Binary(), "args": []string{"mcp"}, "env": object{"odd-name": "kept"},
			}}}))
			s.Must("setup", "claude")
			got := s.play(s.run("mkdir forbidden"), s.run("sh fail.sh"),
				do(call{Tool: "mcp__notes__execute_command", Args: object{"command": "printenv odd-name"}}))
			s.want("the hook's refusal", got[0], "my hook says no")
			s.want("the failure", got[1], buried)
			s.want("the MCP tool's result", got[2], "exit_code: 0", "kept")
			if prefix == "" {
				s.want("the hook's shell", got[0], "in /bin/sh")
			} else {
				s.want("what the user's prefix saw", s.Read(s.Path("seen")), "sh fail.sh", "my hook says no", " mcp")
			}
		})
	}
}

func TestClaudeSandbox(t *testing.T) {
	t.Parallel()
	rig.NeedProgram(t, "bwrap")
	rig.NeedProgram(t, "socat")
	s := newSession(t, claude())
	s.write(s.Path("home", s.settings), `{"permissions": {"defaultMode": "default", "allow": ["Bash"]}, "sandbox": {"enabled": true, "failIfUnavailable": true}}`)
	s.Must("setup", "claude")
	got := s.play(s.run("sh fail.sh"), s.readPointer(0), s.run("mkdir "+s.Data.Path("outside")), s.run("sh fail.sh 2>&1 | tail -3"))
	s.want("the failure", got[0], buried, s.Data.LogRoot())
	s.want("the read of the pointer", got[1], buried)
	s.want("a failure behind a pipe", got[3], "which the pipe hid", buried)
	s.want("a write beside the logs", got[2], "Read-only file system")
	s.sessionOf() // the wrapper's parent differs at each call here
}
