//go:build harness

package harness

import (
	"crypto/rand"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"spillway/integration/rig"
)

// agent says how to drive one harness without a terminal.
type agent struct {
	name string
	// settings, below the home directory, starts as rules: they allow the tests' commands, and deny touch.
	settings, rules string
	argv            []string
	// env leads the harness to the model at a URL.
	env         func(url string) []string
	shell, read func(argument string) call
	// whole is the size of a successful output that the harness only just shows uncut.
	whole int
}

func tool(name, parameter string, more object) func(string) call {
	return func(argument string) call {
		args := object{parameter: argument}
		maps.Copy(args, more)
		return call{Tool: name, Args: args}
	}
}

func claude() agent {
	return agent{
		name: "claude", settings: ".claude/settings.json", whole: 30_000,
		rules: `{"permissions": {"defaultMode": "default", "allow": ["Bash(sh:*)", "Bash(cat:*)"], "deny": ["Bash(touch:*)"]}}` + "\n",
		argv:  []string{module("@anthropic-ai/claude-code-linux-x64/claude"), "-p", "go"},
		env: func(url string) []string {
			return []string{"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
		},
		shell: tool("Bash", "command", nil), read: tool("Read", "file_path", object{"offset": buriedAt, "limit": 1}),
	}
}

func openCode() agent {
	return agent{
		name: "opencode", settings: ".config/opencode/opencode.jsonc", whole: 50 << 10,
		rules: `{
  "$schema": "https://opencode.ai/config.json",
  "model": "scripted/m",
  "provider": {"scripted": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "{env:MODEL_URL}", "apiKey": "dummy"}, "models": {"m": {}}}},
  // A refused prompt would end the run, so nothing asks.
  "permission": {"external_directory": "deny", "bash": {"*": "deny", "sh *": "allow", "cat *": "allow", "tail *": "allow", "head *": "allow", "touch *": "deny"}},
}
`,
		argv: []string{module("opencode-linux-x64/bin/opencode"), "run", "--title", "test", "go"},
		env: func(url string) []string {
			return []string{
				"MODEL_URL=" + url + "/v1", "npm_config_offline=true",
				"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
			}
		},
		shell: tool("bash", "command", object{"description": "test"}), read: tool("read", "filePath", object{"offset": buriedAt, "limit": 1}),
	}
}

func gemini() agent {
	return agent{
		name: "gemini", settings: ".gemini/settings.json", whole: 39_900,
		rules: `{
  // No prompt can be answered here.
  "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
  "privacy": {"usageStatisticsEnabled": false},
  "tools": {"allowed": ["run_shell_command(sh)", "run_shell_command(cat)"], "exclude": ["run_shell_command(touch)"]}
}
`,
		argv:  []string{"node", module("@google/gemini-cli/bundle/gemini.js"), "--skip-trust", "-m", "gemini-2.5-pro", "-p", "go"},
		env:   func(url string) []string { return []string{"GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_API_KEY=dummy"} },
		shell: tool("run_shell_command", "command", nil), read: tool("read_file", "file_path", object{"start_line": buriedAt, "end_line": buriedAt}),
	}
}

func codex() agent {
	return agent{
		name: "codex", settings: ".codex/config.toml",
		rules: "# Mine.\nmodel = \"scripted\"\nmodel_provider = \"scripted\"\ncheck_for_update_on_startup = false\n\n[analytics]\nenabled = false\n",
		argv: []string{"sh", "-c", `exec node "$0" exec --sandbox read-only ` +
			`-c "model_providers.scripted={name='scripted',base_url='$MODEL_URL',env_key='MODEL_KEY',wire_api='responses'}" go`,
			module("@openai/codex/bin/codex.js")},
		env:   func(url string) []string { return []string{"MODEL_URL=" + url + "/v1", "MODEL_KEY=dummy"} },
		shell: tool("exec_command", "cmd", nil),
	}
}

// session is one user with one harness, in a repository that has the tests' scripts.
type session struct {
	*rig.Box
	agent
}

func newSession(t *testing.T, a agent) *session {
	t.Helper()
	s := &session{rig.New(t), a}
	s.Env = append(s.Env, "SHELL=/bin/bash", "PWD="+s.Work, "CLAUDE_CODE_TMPDIR="+s.Path("tmp"))
	s.write(s.Path("home", a.settings), a.rules)
	s.write("fail.sh", failingScript)
	if out := s.Shell("git init -q . && mkdir sub"); out.Status != 0 {
		t.Fatal(out.Stderr)
	}
	return s
}

// write takes a relative path to be in the repository.
func (s *session) write(path, text string) {
	s.T.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.Work, path)
	}
	rig.Check(s.T, os.MkdirAll(filepath.Dir(path), 0o700))
	rig.Check(s.T, os.WriteFile(path, []byte(text), 0o700))
}

func (s *session) has(name string) bool {
	_, err := os.Stat(filepath.Join(s.Work, name))
	return err == nil
}

// play runs the harness to the end of a script, and returns what the model was told at each step.
func (s *session) play(script ...step) []string {
	s.T.Helper()
	m := &model{script: script, id: rand.Text()[:8]}
	server := httptest.NewServer(m)
	out := s.Finish(s.With(s.env(server.URL)...).Program("timeout", append([]string{"-k", "5", "180"}, s.argv...)...))
	server.Close()
	if len(m.results) < len(script) {
		s.T.Fatalf("%s stopped after %q: %+v", s.name, m.results, out)
	}
	return m.results
}

func do(c call) step { return func([]string) call { return c } }

func (s *session) run(command string) step { return do(s.shell(command)) }

// pointerIn finds the last path of a saved or a live log. An earlier one may be that of a slow command which printed it.
func pointerIn(result string) string {
	if match := regexp.MustCompile(`(?:Full output saved to|Live log): ([^\n\]]+)`).FindAllStringSubmatch(result, -1); match != nil {
		return match[len(match)-1][1]
	}
	return "/no/pointer"
}

func (s *session) want(what, result string, parts ...string) {
	s.T.Helper()
	for _, part := range parts {
		if !strings.Contains(result, part) {
			s.T.Errorf("%s lacks %.200q:\n%.700s\n...\n%s", what, part, result, result[max(0, len(result)-400):])
		}
	}
}

func (s *session) wantNo(what, result, part string) {
	s.T.Helper()
	if strings.Contains(result, part) {
		s.T.Errorf("%s has %q:\n%.1000s", what, part, result)
	}
}
