//go:build harness

package harness

import (
	"fmt"
	"strings"
	"testing"

	"spillway/integration/rig"
)

// addServer gives the harness `spillway mcp` with execute_command approved, and returns a way to call that tool.
// A timeout, in seconds, replaces the harness's own limit on a call.
func (s *session) addServer(timeout int, flags ...string) (execute func(args object) step) {
	s.T.Helper()
	argv := append([]string{rig.Binary(), "mcp"}, flags...)
	settings := s.Path("home", s.settings)
	addSetting := func(key string, server object) {
		s.write(settings, strings.Replace(s.rules, "{", fmt.Sprintf("{%q: %s,", key, jsonText(object{"spillway": server})), 1))
	}
	var tool call
	switch s.name {
	case "claude":
		s.Env = append(s.Env, fmt.Sprintf("MCP_TOOL_TIMEOUT=%d", timeout*1000))
		s.write(settings, `{"permissions": {"defaultMode": "default", "allow": ["mcp__spillway"]}, "enableAllProjectMcpServers": true}`)
		s.write(".mcp.json", jsonText(object{"mcpServers": object{"spillway": object{"command": argv[0], "args": argv[1:]}}}))
		tool = call{Tool: "mcp__spillway__execute_command"}
	case "codex":
		s.write(settings, s.rules+fmt.Sprintf(`[mcp_servers.spillway]
command = %q
args = %s
env_vars = ["XDG_RUNTIME_DIR"]
tool_timeout_sec = %d
tools.execute_command.approval_mode = "approve"
`, argv[0], jsonText(argv[1:]), timeout))
		tool = mcpTool("execute_command", nil)
	case "gemini":
		addSetting("mcpServers", object{"command": argv[0], "args": argv[1:], "trust": true, "timeout": timeout * 1000})
		tool = call{Tool: "mcp_spillway_execute_command"}
	case "opencode":
		addSetting("mcp", object{"type": "local", "command": argv, "timeout": timeout * 1000})
		tool = call{Tool: "spillway_execute_command"}
	}
	return func(args object) step { return do(call{Namespace: tool.Namespace, Tool: tool.Tool, Args: args}) }
}

func eachHarness(t *testing.T, test func(*testing.T, *session)) {
	t.Helper()
	for _, a := range []agent{claude(), codex(), gemini(), openCode()} {
		t.Run(a.name, func(t *testing.T) { test(t, newSession(t, a)) })
	}
}

// The command's line does not hold its output, so each "123456789" in a result is a copy of the output.
const (
	sumCommand = "echo $((123456788 + 1))"
	sumAsText  = "exit_code: 0\n--- stdout ---\n123456789"
	sumAsJSON  = `"stdout":"123456789\n"`
)

func (s *session) wantOnce(result, form string) {
	s.T.Helper()
	if !strings.Contains(result, form) || strings.Count(result, "123456789") != 1 {
		s.T.Errorf("the model was to get the output once, as %q, but got:\n%s", form, result)
	}
}

func TestMCPGivesTheModelTheTextOnce(t *testing.T) {
	t.Parallel()
	eachHarness(t, func(_ *testing.T, s *session) {
		execute := s.addServer(60)
		s.wantOnce(s.play(execute(object{"command": sumCommand}))[0], sumAsText)
	})
}

// This is why a harness gets no structured content by default. If each comes to show the text, it can.
func TestMCPStructuredContentHidesTheTextInSomeHarnesses(t *testing.T) {
	t.Parallel()
	shows := map[string]string{"claude": sumAsJSON, "codex": sumAsJSON, "gemini": sumAsText, "opencode": sumAsText}
	eachHarness(t, func(_ *testing.T, s *session) {
		execute := s.addServer(60, "--structured")
		s.wantOnce(s.play(execute(object{"command": sumCommand}))[0], shows[s.name])
	})
}

func TestMCPCommandOutlivesTheHarnessTimeout(t *testing.T) {
	t.Parallel()
	eachHarness(t, func(_ *testing.T, s *session) {
		execute := s.addServer(5)
		got := s.play(
			execute(object{"command": "sleep 7; touch survived", "wait": 600}),
			execute(object{"command": "until [ -e survived ]; do sleep .02; done; echo it survived"}),
		)
		if s.name == "opencode" { // progress restarts its timeout
			s.want("the slow call", got[0], "exit_code: 0")
		} else {
			s.want("the slow call", got[0], "timed out")
		}
		s.want("the next call", got[1], "it survived")
	})
}
