//go:build harness

package harness

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// in returns the same session, started in another folder.
func (s *session) in(folder string) *session {
	dir := filepath.Join(s.Work, folder)
	moved := &session{s.With("PWD=" + dir), s.agent}
	moved.Work = dir
	moved.write("fail.sh", failingScript)
	return moved
}

// wantAsForetold runs setup and then the harness. Setup must warn exactly if the harness then does without Spillway.
func (s *session) wantAsForetold(works bool, flags ...string) {
	s.T.Helper()
	said := s.Must(append([]string{"setup", s.name}, flags...)...)
	if strings.Contains(said, "fix:") == works {
		s.T.Errorf("it should work: %v, and setup said:\n%s", works, said)
	}
	if s.name == "codex" {
		s.Must("run", "sh", "-c", "seq 9999")
		if got := s.play(do(mcpTool("list_logs", object{})))[0]; strings.Contains(got, "seq 9999") != works {
			s.T.Errorf("it should work: %v, and the model got:\n%s", works, got)
		}
	} else if got := s.play(s.run("sh fail.sh"))[0]; works {
		s.want("the failure", got, buried, "truncated in preview")
	} else {
		s.wantNo("the failure", got, "truncated in preview")
		s.want("the harness's own result", got, " passed")
	}
}

func TestSetupHereFromASubfolder(t *testing.T) {
	eachWrapped(t, func(_ *testing.T, s *session) { s.in("sub").wantAsForetold(true, "--here") })
}

func TestSetupHereInAWorkTree(t *testing.T) {
	for _, a := range []agent{claude(), openCode(), codex()} {
		t.Run(a.name, func(t *testing.T) {
			s := newSession(t, a)
			s.trustCodex(s.Work)
			s.want("git", s.Shell("git -c user.name=a -c user.email=a@b commit -q --allow-empty -m first && git worktree add ../tree").Stdout, "HEAD is now")
			s.in("../tree/sub").wantAsForetold(a.name != "claude", "--here")
			if a.name == "claude" {
				s.in("../tree").wantAsForetold(true, "--here")
				s.Must("setup", "claude", "--here")
				s.want("the failure, once the main checkout is set up", s.in("../tree/sub").play(s.run("sh fail.sh"))[0], buried)
			}
		})
	}
}

func (s *session) trustCodex(folder string) {
	if s.name == "codex" {
		s.write(s.Path("home", s.settings), s.rules+fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", folder))
	}
}

func TestOverridingSettings(t *testing.T) {
	const prefix, shell = `{"env": {"CLAUDE_CODE_SHELL_PREFIX": ""}}`, `{"shell": "/bin/bash"}`
	for _, c := range []struct {
		agent            agent
		here, file, text string
		works            bool
	}{
		{claude(), "false", "sub/.claude/settings.json", prefix, false},
		{claude(), "false", ".claude/settings.json", prefix, true},
		{claude(), "true", "sub/.claude/settings.local.json", prefix, true},
		{openCode(), "true", "sub/opencode.json", shell, false},
		{gemini(), "false", "sub/.gemini/settings.json", `{"hooksConfig": {"disabled": ["spillway"]}}`, false},
		{codex(), "true", "sub/.codex/config.toml", "[mcp_servers.spillway]\nenabled = false\n", false},
	} {
		t.Run(c.file, func(t *testing.T) {
			s := newSession(t, c.agent)
			s.trustCodex(s.Work)
			s.write(c.file, c.text)
			s.in("sub").wantAsForetold(c.works, "--here="+c.here)
		})
	}
}

func TestUntrustedFolders(t *testing.T) {
	t.Parallel()
	s := newSession(t, codex())
	s.trustCodex(s.Dir)
	s.wantAsForetold(false, "--here")

	s = newSession(t, gemini())
	s.write(s.Path("home", s.settings), strings.Replace(s.rules, `, "folderTrust": {"enabled": false}`, "", 1))
	s.wantAsForetold(false, "--here")
	s.write(s.Path("home/.gemini/trustedFolders.json"), fmt.Sprintf(`{%q: "TRUST_FOLDER"}`, s.Dir))
	s.argv = slices.DeleteFunc(s.argv, func(arg string) bool { return arg == "--skip-trust" })
	s.wantAsForetold(true, "--here")
}

func TestGeminiPolicies(t *testing.T) {
	t.Parallel()
	const deny = "[[rule]]\ntoolName = 'read_file'\ndecision = 'deny'\npriority = 100\n"
	s := newSession(t, gemini())
	policy := s.Path("home/.gemini/policies/mine.toml")
	s.write(policy, deny)
	s.wantAsForetold(false)
	s.write(policy, deny+"[[rule]]\ntoolName = 'read_file'\nargsPattern = '\"file_path\":\"[^\"]*/\\.gemini/tmp/'\ndecision = 'allow'\npriority = 101\n")
	s.wantAsForetold(true)
	s.write(policy, deny+"argsPattern = '\\.env'\n")
	s.wantAsForetold(true)

	s.write("flag.toml", deny)
	s.argv = append(s.argv, "--policy", "flag.toml")
	s.want("the result under --policy", s.play(s.run("sh fail.sh"))[0], "Output too large")
}
