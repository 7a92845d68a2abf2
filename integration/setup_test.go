package integration

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"spillway/daemon/home"
	"spillway/integration/rig"
)

// userSettings are where each harness keeps its settings, below the home directory.
func userSettings(b *rig.Box, harness string) string {
	return b.Path("home", map[string]string{
		"claude": ".claude/settings.json", "opencode": ".config/opencode/opencode.json",
		"gemini": ".gemini/settings.json", "codex": ".codex/config.toml",
	}[harness])
}

func putSettings(b *rig.Box, path, text string) {
	b.T.Helper()
	rig.Check(b.T, os.MkdirAll(filepath.Dir(path), 0o700))
	// A child forked meanwhile would hold the file open for writing, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	rig.Check(b.T, os.WriteFile(path, []byte(text), 0o700))
}

// installed is what setup writes, in any of the JSON harnesses' settings.
type installed struct {
	Env         struct{ CLAUDE_CODE_SHELL_PREFIX string } //nolint:revive // the variable's name
	Permissions struct{ Allow []string }
	Sandbox     struct{ Filesystem struct{ AllowWrite []string } }
	Shell       string
	Permission  struct {
		External map[string]string `json:"external_directory"`
	}
	Hooks struct {
		AfterTool []struct{ Hooks []struct{ Command string } }
	}
}

func installedIn(b *rig.Box, path string) (settings installed) {
	b.T.Helper()
	rig.Check(b.T, json.Unmarshal([]byte(b.Read(path)), &settings))
	return settings
}

func filesBelow(t *testing.T, root string) (paths []string) {
	t.Helper()
	rig.Check(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return paths
}

func eachHarness(t *testing.T, test func(t *testing.T, b *rig.Box, harness, settings string)) {
	for _, harness := range []string{"claude", "opencode", "gemini", "codex"} {
		t.Run(harness, func(t *testing.T) {
			t.Parallel()
			b := rig.New(t)
			test(t, b, harness, userSettings(b, harness))
		})
	}
}

func TestSetupRepeatsAndRemovesToTheByte(t *testing.T) {
	eachHarness(t, func(t *testing.T, b *rig.Box, harness, settings string) {
		files := []string{
			"", "{}", `{"env":{"KEY":"hidden"},"permission":"ask"}`,
			"\ufeff// mine\r\n{\r\n\t\"permissions\": {\"allow\": [\"Bash(ls)\",],}, /* mine */\r\n\t\"hooks\": null // mine\r\n}",
		}
		if harness == "codex" {
			files = []string{"", `key = "hidden"`, "\ufeff# mine\r\n[mcp_servers.other] # mine\r\ncommand = '''\r\n[mcp_servers.spillway]'''\r\n"}
		}
		for _, before := range files {
			putSettings(b, settings, before)
			shown := b.Must("setup", harness)
			holds(t, shown, "Changed "+settings, "  + ")
			lacks(t, shown, "hidden")
			after := b.Read(settings)
			equal(t, "comments", strings.Count(after, "mine"), strings.Count(before, "mine"))
			if strings.Contains(before, "\r\n") {
				equal(t, "line ends", strings.Count(after, "\r\n"), strings.Count(after, "\n"))
			}
			holds(t, b.Must("setup", harness), "set up already")
			equal(t, "after a repeat", b.Read(settings), after)
			b.Must("setup", harness, "--data-dir", b.Path("other data"))
			holds(t, b.Must("setup", harness, "--remove"), "  - ")
			equal(t, "after removal", b.Read(settings), before)
		}
		holds(t, b.Must("setup", harness, "--remove"), "Nothing to remove")
	})
}

func TestSetupDryRunWritesNothing(t *testing.T) {
	eachHarness(t, func(t *testing.T, b *rig.Box, harness, settings string) {
		before := filesBelow(t, b.Dir)
		holds(t, b.Must("setup", harness, "--dry-run"), "Would change "+settings, "  + ")
		b.Must("setup", harness, "--remove")
		equal(t, "files", filesBelow(t, b.Dir), before)
		b.Must("setup", harness)
		text := b.Read(settings)
		holds(t, b.Must("setup", "--dry-run", "--remove", harness), "  - ")
		equal(t, "settings", b.Read(settings), text)
	})
}

func TestSetupHereStaysInTheRepository(t *testing.T) {
	eachHarness(t, func(t *testing.T, b *rig.Box, harness, settings string) {
		putSettings(b, filepath.Join(b.Work, ".git"), "gitdir: elsewhere")
		putSettings(b, filepath.Join(b.Work, "sub", "file"), "")
		before := filesBelow(t, b.Work)
		holds(t, b.Shell("cd sub && spillway setup --here "+harness).Stdout, "Changed "+filepath.Join(b.Work, map[string]string{
			"claude": ".claude/settings.local.json", "opencode": "opencode.json", "gemini": "sub/.gemini/settings.json", "codex": ".codex/config.toml",
		}[harness]))
		if _, err := os.Stat(settings); err == nil {
			t.Error("the user's settings were written")
		}
		holds(t, b.Shell("cd sub && spillway setup --here --remove "+harness).Stdout, "Changed ")
		equal(t, "files", filesBelow(t, b.Work), before)
	})
}

func TestSetupFindsMovedSettings(t *testing.T) {
	b := rig.New(t)
	putSettings(b, b.Path("moved/opencode/opencode.jsonc"), "{}")
	for harness, at := range map[string][2]string{
		"claude": {"CLAUDE_CONFIG_DIR", "settings.json"}, "opencode": {"XDG_CONFIG_HOME", "opencode/opencode.jsonc"},
		"gemini": {"GEMINI_CLI_HOME", ".gemini/settings.json"}, "codex": {"CODEX_HOME", "config.toml"},
	} {
		b.With(at[0]+"="+b.Path("moved")).Must("setup", harness)
		holds(t, b.Read(b.Path("moved", at[1])), "spillway")
	}
}

func TestSetupKeepsALinkAndAMode(t *testing.T) {
	b := rig.New(t)
	settings, target := userSettings(b, "claude"), b.Path("home/dotfiles/claude.json")
	putSettings(b, target, "{}\n")
	rig.Check(t, os.Chmod(target, 0o664))
	rig.Check(t, os.Mkdir(filepath.Dir(settings), 0o700))
	rig.Check(t, os.Symlink("../dotfiles/claude.json", settings))
	b.Must("setup", "claude")
	holds(t, b.Read(target), "CLAUDE_CODE_SHELL_PREFIX")
	equal(t, "kinds and modes", b.Shell("stat -c %A "+settings+" "+target).Stdout, "lrwxrwxrwx\n-rw-rw-r--\n")

	rig.Check(t, os.Chmod(target, 0o444))
	holds(t, b.Run("setup", "claude", "--remove").Stderr, "read-only")
	holds(t, b.Read(target), "CLAUDE_CODE_SHELL_PREFIX")
}

func TestSetupLeavesAloneWhatItCannotEdit(t *testing.T) {
	for _, c := range []struct{ harness, text, cause string }{
		{"claude", "{\n\"env\": {", "line 3"},
		{"opencode", "[]", "not hold a JSON object"},
		{"gemini", `{"hooks": {"AfterTool": {}}}`, "hooks.AfterTool is not of the form"},
		{"codex", "a = 1\nb =", "line 2"},
		{"codex", "mcp_servers = {}", "cannot be edited safely"},
		{"codex", "[mcp_servers.spillway]\ncommand = 'mine'", "named spillway already"},
	} {
		b := rig.New(t)
		settings := userSettings(b, c.harness)
		putSettings(b, settings, c.text)
		out := b.Run("setup", c.harness)
		equal(t, "status", out.Status, 1)
		holds(t, out.Stderr, settings, c.cause, "by hand")
		equal(t, "the file", b.Read(settings), c.text)

		// The lines work as they are printed, and removal knows them without a record.
		putSettings(b, settings, out.Stdout)
		if c.harness == "claude" {
			equal(t, "a call", claudeTool(b, "echo hello").Stdout, "hello\n")
		}
		b.Must("setup", c.harness, "--remove")
		lacks(t, b.Read(settings), "spillway")
	}
}

func TestSetupRemoveKeepsLaterEdits(t *testing.T) {
	b := rig.New(t)
	edit := func(harness, old, edited string) string {
		b.Must("setup", harness)
		putSettings(b, userSettings(b, harness), strings.Replace(b.Read(userSettings(b, harness)), old, edited, 1))
		b.Must("setup", harness, "--data-dir", b.Path("data"))
		holds(t, b.Read(userSettings(b, harness)), b.Path("data"))
		b.Must("setup", harness, "--remove")
		return b.Read(userSettings(b, harness))
	}
	equal(t, "claude", edit("claude", `"allow": [`, "\"allow\": [\n      \"Bash(ls)\","),
		"{\n  \"permissions\": {\n    \"allow\": [\n      \"Bash(ls)\"\n    ]\n  }\n}\n")
	equal(t, "codex", edit("codex", "DIR\"]\n", "DIR\"]\n[mcp_servers.spillway.tools.read_log]\napproval_mode = 'approve'\n# mine\n[other]\nkey = 1\n"),
		"# mine\n[other]\nkey = 1\n")
}

func TestSetupOpensOnlyLogs(t *testing.T) {
	b := rig.New(t)
	putSettings(b, userSettings(b, "opencode"), `{"permission": {"external_directory": "deny"}}`)
	b.Must("setup", "claude")
	b.Must("setup", "opencode", "--here")
	pointers := []string{pointerIn(t, b.Must("run", "seq", "9999"))}
	b.Must("stop")
	pointers = append(pointers, pointerIn(t, b.With("SPILLWAY_NO_AUTOSTART=1").Must("run", "seq", "9999")))
	rig.Check(t, os.RemoveAll(b.Data.LogRoot()))
	putSettings(b, b.Data.LogRoot(), "not a folder")
	pointers = append(pointers, pointerIn(t, b.With("SPILLWAY_NO_AUTOSTART=1").Must("run", "seq", "9999")))

	claude, rules := installedIn(b, userSettings(b, "claude")), installedIn(b, filepath.Join(b.Work, "opencode.json")).Permission.External
	equal(t, "the user's own rule", rules["*"], "deny")
	equal(t, "what the sandbox may write", claude.Sandbox.Filesystem.AllowWrite, []string{string(b.Data.Logs("default"))})
	opened := map[string]bool{}
	for _, rule := range claude.Permissions.Allow {
		folder := strings.TrimSuffix(strings.TrimPrefix(rule, "Read(/"), "/**)")
		equal(t, "opencode's rule for "+folder, rules[folder+"/*"], "allow")
		if home.Within(string(b.Data), folder) || home.Within(folder, string(b.Data)) && !home.Within(folder, b.Data.LogRoot()) {
			t.Errorf("%s opens more of the data directory than logs", rule)
		}
		for _, pointer := range pointers {
			if matches, _ := filepath.Match(folder+"/*", pointer); matches {
				opened[pointer] = true
			}
		}
	}
	equal(t, "how many open, of "+strings.Join(pointers, " "), len(opened), len(pointers))
}

func TestSetupRefusesWhatCannotWork(t *testing.T) {
	b := rig.New(t)
	for line, cause := range map[string]string{
		"spillway setup":                              "claude|",
		"spillway setup vim":                          `unknown harness "vim"`,
		"spillway setup claude --data-dir '../a*'":    "as a pattern",
		"spillway setup claude --project unknown":     "no project",
		"spillway setup codex --data-dir $'../a\\nb'": "not plain text",
		"mkdir go-build1; cp $(type -p spillway) go-build1; go-build1/spillway setup claude": "go run",
	} {
		out := b.Shell(line)
		equal(t, line, out.Status, 1)
		holds(t, out.Stderr, cause)
	}
	equal(t, "the home directory", filesBelow(t, b.Path("home")), []string{b.Path("home")})
}

// The paths, the fields of record.json and the arguments of __wrap are on users' disks, so they must not change.
func TestSetupFromAnEarlierVersion(t *testing.T) {
	b := rig.New(t).With("SHELL=/bin/bash")
	settings := userSettings(b, "opencode")
	dir := b.Path("home/.local/share/spillway/setup", fmt.Sprintf("opencode-%.4x", sha256.Sum256([]byte(settings))))
	launcher := filepath.Join(dir, "sh")
	putSettings(b, settings, `{"shell": "`+launcher+`"}`)
	putSettings(b, launcher, "#!/bin/sh\nexec spillway __wrap opencode /bin/sh --no-mount=true -- \"$@\"\n")
	putSettings(b, filepath.Join(dir, "record.json"), fmt.Sprintf(
		`{"changes": [{"path": ["shell"], "value": %q, "previous": "\"/bin/sh\""}], "launcher": %q, "chain": "/bin/sh"}`, `"`+launcher+`"`, launcher))
	call := func() string { return b.Finish(b.Program(launcher, "-c", "echo $0; exit 3")).Stdout }

	equal(t, "a call", call(), "/bin/sh\n[exit status 3]\n")
	b.Must("setup", "opencode", "--remove")
	equal(t, "the settings", b.Read(settings), `{"shell": "/bin/sh"}`)
	equal(t, "a call after removal", call(), "/bin/sh\n")
}
