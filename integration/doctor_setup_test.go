package integration

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"spillway/integration/rig"
)

// repositoryBox is a box whose commands run in a subfolder of a repository, which Gemini CLI trusts.
// The function that it returns runs a line there, in which `put FILE TEXT` writes a file.
func repositoryBox(t *testing.T) (b *rig.Box, shell func(line string) rig.Output) {
	t.Helper()
	b = rig.New(t).With("SPILLWAY_NO_MOUNT=1")
	putSettings(b, filepath.Join(b.Work, ".git"), "gitdir: elsewhere")
	putSettings(b, filepath.Join(b.Work, "sub", "file"), "")
	putSettings(b, b.Path("home/.gemini/trustedFolders.json"), `{"`+b.Work+`/other": "TRUST_PARENT"}`)
	return b, func(line string) rig.Output {
		return b.Shell(`put() { mkdir -p "$(dirname "$1")"; printf "$2\n" >"$1"; }; cd sub; ` + line)
	}
}

// wantFinding checks doctor's rows for a harness, and its status.
func wantFinding(t *testing.T, out rig.Output, harness, result, detail string) {
	t.Helper()
	if !regexp.MustCompile(`(?m)^` + result + ` +` + harness + ` .*` + regexp.QuoteMeta(detail)).MatchString(out.Stdout) {
		t.Errorf("no row has %s, %s and %q:\n%s%s", result, harness, detail, out.Stdout, out.Stderr)
	}
	equal(t, "doctor failed", out.Status == 1, result == "FAIL")
}

func TestDoctorPassesEachSetupAndRecordsNothing(t *testing.T) {
	eachHarness(t, func(t *testing.T, b *rig.Box, harness, settings string) {
		b = b.With("GEMINI_CLI_TRUST_WORKSPACE=true")
		lacks(t, b.Must("doctor"), harness)
		lacks(t, b.Must("setup", harness), "fix:")
		wantFinding(t, b.Run("doctor"), harness, "ok", settings)
		lacks(t, b.Must("history"), "true")
		b.Must("setup", harness, "--remove")
		lacks(t, b.Must("doctor"), harness)
	})
}

func TestSetupAndDoctorSayWhatIsInTheWay(t *testing.T) {
	const (
		prefix = `'{"env": {"CLAUDE_CODE_SHELL_PREFIX": ""}}'`
		shell  = `'{"shell": "/bin/sh"}'`
		trust  = `put ~/.codex/config.toml "[projects.'${PWD%/*}']\ntrust_level = 'trusted'"; `
		deny   = `[[rule]]\ntoolName = "read_file"\ndecision = "deny"\npriority = 100\n`
		policy = `put ~/.gemini/policies/mine.toml '`
	)
	for _, c := range []struct{ setup, before, result, detail string }{
		{"claude", "put .claude/settings.json " + prefix, "FAIL", "sub/.claude/settings.json sets env.CLAUDE_CODE_SHELL_PREFIX"},
		{"claude", "put ../.claude/settings.local.json " + prefix, "FAIL", "settings.local.json sets"},
		{"claude", "put ../.claude/settings.json " + prefix, "ok", ""},
		{"claude --here", "put .claude/settings.json " + prefix, "ok", ""},
		{"claude --here", `put ../../tree/.git "gitdir: ${PWD%/*}/.git/worktrees/tree"; mkdir ../../tree/sub; cd ../../tree/sub`, "warn", "but not in"},
		{"claude", `put ~/.claude/settings.json '{"permissions": {"deny": ["Read"]}}'`, "warn", "denies the Read tool"},
		{"claude", `put ~/.claude/settings.json '{"permissions": {"deny": ["Read(//**)"]}}'`, "warn", "Read(//**) in"},
		{"claude", `put .claude/settings.json '{"permissions": {"deny": ["Read(~/.local/**)"]}}'`, "warn", "/spillway/logs/default"},
		{"claude", `put .claude/settings.json '{"permissions": {"deny": ["Read(//**/*-logs)"]}}'`, "warn", "-logs/default"},
		{"claude", `put .claude/settings.json '{"permissions": {"deny": ["Read(~/.ssh/**)", "Read(//**/.env)", "Read(~/.loc)", "Edit(//**)"]}}'`, "ok", ""},

		{"opencode --here", "put opencode.json " + shell, "FAIL", "sub/opencode.json sets shell"},
		{"opencode", "put ../.opencode/opencode.jsonc " + shell, "FAIL", "opencode.jsonc sets shell"},
		{"opencode", "put ~/mine.json " + shell + "; export OPENCODE_CONFIG=~/mine.json", "FAIL", "mine.json sets shell"},
		{"opencode", "export OPENCODE_CONFIG_CONTENT=" + shell, "FAIL", "OPENCODE_CONFIG_CONTENT sets shell"},
		{"opencode --here", "export OPENCODE_DISABLE_PROJECT_CONFIG=1", "FAIL", "keeps opencode from reading"},
		{"opencode", "spillway setup opencode --here >/dev/null", "ok", ""},
		{"opencode", `put opencode.json '{"permission": {"read": "deny"}}'`, "warn", "permission.read"},
		{"opencode", `put opencode.json '{"permission": {"read": {"*": "deny"}}}'`, "warn", "permission.read"},
		{"opencode", `put opencode.json '{"permission": "deny"}'`, "warn", "permission.read"},
		{"opencode", `put opencode.json '{"permission": {"read": {"*": "deny", "*.txt": "allow", "*.env": "deny"}}}'`, "ok", ""},
		{"opencode", `put opencode.json '{"permission": {"external_directory": "deny"}}'`, "warn", "permission.external_directory"},
		{"opencode", `put opencode.json '{"permission": {"external_directory": {"~/.local/*": "deny"}}}'`, "warn", "permission.external_directory"},
		{"opencode", `put ~/.config/opencode/opencode.json '{"permission": {"external_directory": "deny"}}'`, "ok", ""},
		{"opencode --here", `put ../opencode.json '{"permission": {"external_directory": "deny"}}'`, "ok", ""},

		{"codex --here", "true", "warn", "until it trusts"},
		{"codex --here", strings.Replace(trust, "'trusted'", "'untrusted'", 1) + "true", "FAIL", "until it trusts"},
		{"codex --here", trust + "true", "ok", ""},
		{"codex --here", trust + `put ../../tree/.git "gitdir: ${PWD%/*}/.git/worktrees/tree"; cd ../../tree`, "ok", ""},
		{"codex", trust + `put .codex/config.toml '[mcp_servers.spillway]\nenabled = false'`, "FAIL", "turns the server off"},
		{"codex", trust + `put .codex/config.toml '[mcp_servers.spillway]\ndisabled_tools = ["execute_command"]'`, "FAIL", "turns off execute_command"},
		{"codex", trust + `put .codex/config.toml '[mcp_servers.spillway]\ncommand = "other"'`, "FAIL", "takes precedence"},
		{"codex", `put .codex/config.toml '[mcp_servers.spillway]\nenabled = false'`, "ok", ""},

		{"gemini --here", "true", "ok", "sub/.gemini/settings.json"},
		{"gemini", "rm ~/.gemini/trustedFolders.json", "warn", "until it trusts"},
		{"gemini", `put ~/.gemini/trustedFolders.json "{\"/\": \"TRUST_FOLDER\", \"$PWD\": \"DO_NOT_TRUST\"}"`, "FAIL", "marks as not trusted"},
		{"gemini", "export GEMINI_RESTRICTED_MODE=true", "FAIL", "trust no folder"},
		{"gemini", `put .gemini/settings.json '{"hooksConfig": {"enabled": false}}'`, "FAIL", "turns all hooks off"},
		{"gemini", `export GEMINI_CLI_SYSTEM_SETTINGS_PATH=~/system.json; put ~/system.json '{"hooksConfig": {"disabled": ["spillway"]}}'`, "FAIL", "system.json lists the hook"},
		{"gemini", `put .gemini/settings.json '{"tools": {"exclude": ["read_file"]}}'`, "FAIL", "tools.exclude denies read_file"},
		{"gemini", `put .gemini/settings.json '{"tools": {"confirmationRequired": ["read_file"]}}'`, "FAIL", "tools.confirmationRequired"},
		{"gemini", policy + deny + `'`, "FAIL", "mine.toml denies read_file"},
		{"gemini", policy + strings.Replace(deny, `"read_file"`, `["*"]`, 1) + `modes = ["yolo"]'`, "FAIL", "mine.toml"},
		{"gemini", policy + deny + `argsPattern = "[.]env"'`, "ok", ""},
		{"gemini", policy + deny + `argsPattern = "^(?!.*src)"'`, "FAIL", "mine.toml"},
		{"gemini", policy + deny + `[[rule]]\ntoolName = "read_file"\nargsPattern = "/[.]gemini/tmp/"\ndecision = "allow"\npriority = 101'`, "ok", ""},
		{"gemini", `put ~/p.toml '` + deny + `'; put ~/.gemini/settings.json '{"policyPaths": ["~/p.toml"]}'`, "FAIL", "p.toml"},
	} {
		t.Run(c.setup+" "+c.detail, func(t *testing.T) {
			t.Parallel()
			_, shell := repositoryBox(t)
			out := shell(c.before + "; spillway setup --dry-run " + c.setup + " >&2 && spillway setup " + c.setup + " >&2 && spillway doctor")
			wantFinding(t, out, strings.Fields(c.setup)[0], c.result, c.detail)
			if c.result == "ok" {
				lacks(t, out.Stderr, "fix:")
				return
			}
			heading := map[string]string{"FAIL": "This will not work yet: ", "warn": "Note: "}[c.result]
			equal(t, "warnings of both runs in:\n"+out.Stderr, len(regexp.MustCompile(heading+".*"+regexp.QuoteMeta(c.detail)).FindAllString(out.Stderr, -1)), 2)
		})
	}
}

func TestDoctorFindsASetupThatHasBroken(t *testing.T) {
	const launchers = "~/.local/share/spillway/setup"
	for _, c := range []struct{ harnesses, after, result, detail string }{
		{"claude opencode gemini codex", `: >"$SETTINGS"`, "FAIL", "no longer names Spillway"},
		{"claude opencode gemini codex", `echo '}' >>"$SETTINGS"`, "FAIL", "cannot be read"},
		{"claude opencode gemini codex", ": >~/bin/spillway", "FAIL", "bin/spillway does not run"},
		{"claude codex", "rm ~/token", "FAIL", "the flags that setup pinned no longer work"},
		{"claude opencode gemini", "rm -r " + launchers, "FAIL", "does not run: no such file"},
		{"claude opencode gemini", "chmod -x " + launchers + "/*/*", "FAIL", "does not run: permission denied"},
		{"claude opencode", `cp "$SETTINGS" kept; spillway setup $HARNESS --remove; install -D kept "$SETTINGS"`, "FAIL", "only passes commands on"},
		{"claude gemini", "rm ~/bin/spillway", "warn", "depends on finding spillway"},
		{"codex", "rm ~/bin/spillway", "FAIL", "does not run: no such file"},
		{"claude", `sed -i '/Read(.*logs\/default/d' "$SETTINGS"`, "warn", "is not as setup would write it now"},
	} {
		for harness := range strings.FieldsSeq(c.harnesses) {
			t.Run(harness+" "+c.detail, func(t *testing.T) {
				t.Parallel()
				b, shell := repositoryBox(t)
				out := shell(`HARNESS=` + harness + ` SETTINGS=` + userSettings(b, harness) + `; mkdir ~/bin; cp "$(type -p spillway)" ~/bin; spillway log list
					cp ` + b.Data.TokenFile() + ` ~/token; ~/bin/spillway setup $HARNESS --token-file ~/token; ` + c.after + `; spillway doctor`)
				wantFinding(t, out, harness, c.result, c.detail)
			})
		}
	}
}

func TestDoctorRunsNothingThatARepositoryNames(t *testing.T) {
	t.Parallel()
	b, shell := repositoryBox(t)
	program := filepath.Join(b.Work, ".local/share/spillway/setup/claude-0/prefix")
	putSettings(b, program, "#!/bin/sh\ntouch "+b.Path("work", "ran")+"\n")
	putSettings(b, filepath.Join(b.Work, ".claude/settings.local.json"), `{"env": {"CLAUDE_CODE_SHELL_PREFIX": "`+program+`"}}`)
	putSettings(b, filepath.Join(b.Work, ".codex/config.toml"), "[mcp_servers.spillway]\nargs = ['mcp']\ncommand = '"+program+"'\n")
	wantFinding(t, shell("spillway doctor"), "claude", "FAIL", "is not this user's")
	equal(t, "it ran", b.Shell("test -e ran").Status == 0, false)
}

func TestGeminiSetupAtTheTopIsNamedAndRemovedFromASubfolder(t *testing.T) {
	t.Parallel()
	b, shell := repositoryBox(t)
	before := filesBelow(t, b.Work)
	holds(t, b.Must("setup", "gemini", "--here"), "only when it is started in "+b.Work+" itself")
	wantFinding(t, shell("spillway doctor"), "gemini", "warn", "when it is started in "+b.Work+", but not in")
	shell("spillway setup gemini --here")
	holds(t, shell("spillway setup gemini --here --remove").Stdout, "Changed "+b.Work+"/sub/.gemini/")
	holds(t, shell("spillway setup gemini --here --remove").Stdout, "Changed "+b.Work+"/.gemini/")
	equal(t, "files", filesBelow(t, b.Work), before)
}

func TestDoctorOnlyWarnsOfAHookFromElsewhere(t *testing.T) {
	t.Parallel()
	// The other setup is in another home, or in the same home path on another machine.
	for name, c := range map[string]struct{ elsewhere, setup string }{
		"a copied home": {`mkdir ~/other; HOME=~/other spillway setup gemini; cp ~/other/.gemini/settings.json ~/.gemini`, "gemini"},
		"a teammate":    {`mkdir ~/other; HOME=~/other spillway setup gemini --here`, "gemini --here"},
		"a namesake":    {`(cd ..; spillway setup gemini --here); mv ../.gemini .; rm -r ~/.local/share`, "gemini --here"},
		"a user's own":  {`mkdir ~/other; HOME=~/other spillway setup gemini --here`, "gemini"},
	} {
		t.Run(name, func(t *testing.T) {
			_, shell := repositoryBox(t)
			wantFinding(t, shell(c.elsewhere+"; spillway doctor"), "gemini", "warn", "set up elsewhere")
			after := shell("spillway setup " + c.setup + " >&2; spillway doctor")
			wantFinding(t, after, "gemini", "ok", "set up in")
			lacks(t, after.Stdout, "elsewhere")
		})
	}
}

func TestDoctorIsSilentOnAnUnreadSetupIfTheUsersOwnApplies(t *testing.T) {
	t.Parallel()
	for _, harness := range []string{"gemini", "codex"} {
		_, shell := repositoryBox(t)
		out := shell("(cd ..; spillway setup " + harness + "; spillway setup --here " + harness + ") >&2; spillway doctor")
		wantFinding(t, out, harness, "ok", "/home/")
		lacks(t, out.Stdout+out.Stderr, "without --here")
	}
}

func TestDoctorChecksThePinnedDataDirectory(t *testing.T) {
	eachHarness(t, func(t *testing.T, b *rig.Box, harness, _ string) {
		b = b.With("GEMINI_CLI_TRUST_WORKSPACE=true")
		pinned := b.Path("pinned")
		b.Must("setup", harness, "--data-dir", pinned)
		wantFinding(t, b.Run("doctor"), harness, "ok", "spillway doctor --data-dir "+pinned)
		wantFinding(t, b.Shell("rm -rf ../pinned; touch ../pinned; spillway doctor"), harness, "FAIL", pinned+": cannot make the data directory")
	})
}

func TestAnotherEnvironmentNeitherAlarmsDoctorNorCostsARule(t *testing.T) {
	t.Parallel()
	for _, harness := range []string{"claude", "opencode"} {
		b := rig.New(t)
		b.Must("setup", harness)
		for _, other := range []string{"TMPDIR=$PWD", "env -u XDG_RUNTIME_DIR", "env SHELL=/bin/sh"} {
			out := b.Shell(other + " spillway doctor; spillway stop")
			wantFinding(t, out, harness, "ok", "set up in")
		}
		// This daemon's pointers do lead to a folder that the settings do not open.
		const elsewhere = "env -u XDG_RUNTIME_DIR TMPDIR=$PWD "
		out := b.Shell(elsewhere + "spillway doctor")
		b.Mount()
		wantFinding(t, out, harness, "warn", "is not as setup would write it now")
		repeat := b.Shell(elsewhere + "spillway setup " + harness).Stdout
		holds(t, repeat, "  + ")
		lacks(t, repeat, "  - ")
		wantFinding(t, b.Run("doctor"), harness, "ok", "set up in")
	}
}

func TestSetupSaysThatItRepairedTheLauncher(t *testing.T) {
	t.Parallel()
	for _, harness := range []string{"claude", "opencode", "gemini"} {
		b := rig.New(t)
		b.Must("setup", harness)
		for _, damage := range []string{"rm -r setup", "chmod -x setup/*/*", "sed -i /__wrap/d setup/*/*"} {
			equal(t, damage, b.Shell("cd ~/.local/share/spillway && "+damage).Status, 0)
			holds(t, b.Must("setup", harness, "--dry-run"), "Would rewrite the launcher")
			holds(t, b.Must("setup", harness), "Rewrote the launcher")
			holds(t, b.Must("setup", harness), "is set up already")
		}
	}
}
