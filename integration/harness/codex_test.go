//go:build harness

package harness

import (
	"fmt"
	"strings"
	"testing"
)

func mcpTool(name string, args object) call {
	return call{Namespace: "mcp__spillway", Tool: name, Args: args}
}

func TestCodex(t *testing.T) {
	t.Parallel()
	s := newSession(t, codex())
	s.write(s.Path("home/.codex/rules/mine.rules"), `prefix_rule(pattern = ["touch"], decision = "forbidden")`+"\n")
	s.want("what setup says", s.Must("setup", "codex"), "outside Codex's own shell rules")
	got := s.play(do(mcpTool("execute_command", object{"command": "mkdir unapproved"})), s.run("touch denied"))
	if s.has("unapproved") || s.has("denied") {
		t.Errorf("a command ran that was not allowed: %q", got)
	}
	s.want("the refusal of the tool", got[0], "approval")
	s.want("the refusal of the command", got[1], "forbid")

	settings := s.Path("home", s.settings)
	s.write(settings, s.Read(settings)+"[mcp_servers.spillway.tools.execute_command]\napproval_mode = \"approve\"\n")
	got = s.play(
		do(mcpTool("execute_command", object{"command": "sh fail.sh"})),
		func(results []string) call {
			return mcpTool("read_log", object{"log": pointerIn(results[0]), "lines": fmt.Sprintf("%[1]d-%[1]d", buriedAt)})
		},
		func(results []string) call { return s.shell("grep FAIL " + pointerIn(results[0])) },
	)
	s.want("the failure", got[0], buried, "exit_code: 3")
	s.want("read_log", got[1], buried)
	s.want("a grep of the pointer in Codex's own shell", got[2], buried)

	s.Must("setup", "codex", "--remove")
	if now := s.Read(settings); strings.TrimSpace(now) != strings.TrimSpace(s.rules) {
		t.Errorf("the settings are now:\n%s", now)
	}
}

func TestCodexInOneRepository(t *testing.T) {
	t.Parallel()
	s := newSession(t, codex())
	s.write(s.Path("home", s.settings), s.rules+fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", s.Work))
	s.Must("setup", "codex", "--here", "--subject", "ada")
	s.Must("run", "--subject", "ada", "sh", "-c", "seq 9999")
	s.want("the subject's logs", s.play(do(mcpTool("list_logs", object{})))[0], "seq 9999")
}
