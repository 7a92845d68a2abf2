package integration

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

const (
	standingSecret = "Zq8vN3xLp0Tt7RkWc2Ym"
	maskNotice     = "masked with *** by Spillway"
)

func stars(secret string) string { return strings.Repeat("*", len(secret)) }

// onDisk returns the files of a box, outside its working directory and its mounts, that hold a text.
func onDisk(b *rig.Box, text string) string {
	return b.Shell("grep -rlF --exclude-dir=fs --exclude-dir=work -e " + text + " " + b.Dir).Stdout
}

func TestSmallReplyMasksStandingSecretsOnly(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		const debugged = "Cookie: id=a3fWa9\nX-Api-Key: k3y-0f-th3-day\npostgres://app:hunter2@db/x\n\"client_secret\": \"c1i3nt\"\n"
		putSettings(b, b.Path("work", "trace"), debugged)
		c := api.Command{Command: `printf %s "${PAY_API_TOKEN:0:9}"; sleep .05; echo "${PAY_API_TOKEN:9}"; cat trace`, Env: map[string]string{"PAY_API_TOKEN": standingSecret}}
		r := run(c)
		equal(t, "the reply", r.Stdout, stars(standingSecret)+"\n"+debugged)
		holds(t, r.Stderr, "[1 secret "+maskNotice)
		equal(t, "logs", logCount(b), 0)

		saved := run(api.Command{Command: "cat trace; seq 9000"})
		lacks(t, saved.Stdout+b.Read(saved.StdoutArtifact), "a3fWa9", "k3y-0f-th3-day", "hunter2", "c1i3nt")

		c.Redact = new(false)
		r = run(c)
		equal(t, "with no masks", r.Stdout+r.Stderr, standingSecret+"\n"+debugged)
	})
}

func TestEveryRouteMasksASmallReply(t *testing.T) {
	b := wrappedBox(t, "claude").With("PAY_API_TOKEN=" + standingSecret)
	const line = "echo $PAY_API_TOKEN"
	for route, reply := range map[string]string{
		"spill":           b.Shell(line + " | spillway spill").Stdout,
		"MCP":             connect(t, b).use("execute_command", fields{"command": line}),
		"a wrapper":       claudeTool(b, line).Stdout,
		"the live echo":   claudeTool(b, `printf %s "${PAY_API_TOKEN:0:9}"; sleep .4; echo "${PAY_API_TOKEN:9}"; sleep .1`).Stdout,
		"a job's reply":   b.Shell("spillway run --until done -c '" + line + "; echo done; sleep .3' 2>&1").Stdout,
		"a command's env": b.Shell("env -u PAY_API_TOKEN spillway run -c 'T=1 MY_TOKEN=" + standingSecret + " printenv MY_TOKEN' 2>&1").Stdout,
	} {
		t.Log(route)
		holds(t, reply, stars(standingSecret)+"\n", maskNotice)
		lacks(t, reply, standingSecret[:9], standingSecret[9:])
	}
	equal(t, "a harness's way out", claudeTool(b.With("SPILLWAY_NO_REDACT=1"), line).Stdout, standingSecret+"\n")
	lacks(t, connect(t, b).use("execute_command", fields{"command": line, "env": fields{"SPILLWAY_NO_REDACT": "1"}}), standingSecret)
}

func TestUsersOwnSecrets(t *testing.T) {
	t.Parallel()
	const list = "# ours\r\nacme-[0-9]{6}\r\nOFFICE\r\nhunter2(\r\n"
	for name, text := range map[string]string{"plain": list, "with a mark": "\ufeff" + list, "UTF-16": asUTF16(list, binary.LittleEndian)} {
		b := rig.New(t).With("OFFICE=lisbon")
		putSettings(b, b.Path("home", ".config", "spillway", "secrets"), text)
		out := b.Run("run", "-c", "echo acme-$((123455+1)) in $OFFICE")
		equal(t, name, out.Stdout, "*********** in ******\n")
		holds(t, out.Stderr, "~/.config/spillway/secrets: line 4 is skipped, because it is no regular expression: missing closing )", "[2 secrets ")
		lacks(t, out.Stderr, "hunter2")
		b.Must("run", "-c", "seq 9000; printf acme-123456; HOME=/ true")
		equal(t, "on the disk", onDisk(b, "acme-123456"), "")
	}
}

func TestSecretsInArgumentsAreMaskedInTheRecordAndTheOutput(t *testing.T) {
	t.Parallel()
	b := rig.New(t).With("PATH=.:/usr/bin:/bin")
	for _, program := range []string{"curl", "mysql", "tool"} {
		rig.Check(t, os.WriteFile(b.Path("work", program), []byte("#!/bin/sh\necho \"$@\"; seq $SIZE\n"), 0o755))
	}
	const password = "pw4Kq9z"
	for _, argv := range [][]string{
		{"curl", "-u", "ann:" + password}, {"mysql", "-p" + password}, {"tool", "--password", password}, {"tool", "--api-key", password}, {"curl", "-H", "X-Api-Key: " + password},
	} {
		for _, size := range []string{"0", "9000"} {
			out := b.With("SIZE=" + size).Run(append([]string{"run", "--spill-dir", b.Path("tmp", "logs"), "--"}, argv...)...)
			holds(t, out.Stdout, stars(password)+"\n")
		}
	}
	equal(t, "on the disk", onDisk(b, password), "")
	lacks(t, b.Must("log", "list")+b.Must("history"), password)
}

func asUTF16(text string, order binary.AppendByteOrder) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

func TestUTF16IsSavedAndShownAsUTF8(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		token := "ghp_" + strings.Repeat("a1B2", 9)
		for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
			for _, rest := range []string{"", sequence(9000)} {
				putSettings(b, b.Path("work", "text"), asUTF16("é 😀 "+token+"\n"+rest, order))
				r, want := run(api.Command{Command: "head -c 1 text; sleep .02; tail -c +2 text"}), "é 😀 ghp_"+stars(token[4:])+"\n"
				holds(t, r.Stdout, want)
				holds(t, r.Stdout+r.Stderr, "was UTF-16", maskNotice)
				if rest != "" {
					equal(t, "the log", b.Read(r.StdoutArtifact), want+rest)
				}
			}
		}
		equal(t, "other bytes that start so", b.Must("run", "--", "printf", `\377\330\377`), "\xff\xd8\xff")
		equal(t, "small output with no secret", b.Run("run", "-c", `printf '\377\376a\0'; echo plain`), rig.Output{Stdout: "\xff\xfea\x00plain\n"})
		equal(t, "with no masks wanted", b.Read(run(api.Command{Command: "cat text", Redact: new(false)}).StdoutArtifact), b.Read(b.Path("work", "text")))
	})
}

func TestProgramThatIsASecretIsMasked(t *testing.T) {
	t.Parallel()
	holds(t, rig.New(t).With("PAY_API_TOKEN="+standingSecret).Run("run", standingSecret).Stderr, `cannot run "`+stars(standingSecret))
}

func TestNoticeComesWhereverAMaskShows(t *testing.T) {
	t.Parallel()
	b := rig.New(t).With("PAY_API_TOKEN=" + standingSecret)
	job := rig.JSON[api.Result](b, "run", "--until", "first", "-c", "echo first; until [ -e go ]; do sleep .02; done; echo is $PAY_API_TOKEN; "+untilReleased).JobID
	b.Shell("touch go")
	check := func(when string) {
		for _, command := range []string{"log read " + job, "log grep is " + job, "log grep is"} {
			t.Log(when, command)
			holds(t, b.Shell("spillway "+command+" 2>&1").Stdout, "is "+stars(standingSecret), maskNotice)
		}
		equal(t, "where none shows", b.Run("log", "read", job, "--lines", "1"), rig.Output{Stdout: "first\n"})
	}
	holds(t, b.Must("job", "wait", job, "--until", "is"), stars(standingSecret), maskNotice)
	check("while it runs")
	b.Shell("touch release")
	holds(t, b.Must("job", "wait", job, "--offset", "0"), stars(standingSecret), maskNotice)
	check("once it has ended")
	holds(t, connect(t, b).use("read_log", fields{"log": job}), maskNotice)
}

func TestGeminisSmallResultIsMaskedToo(t *testing.T) {
	b := wrappedBox(t, "gemini").With("PAY_API_TOKEN=" + standingSecret)
	content := "<untrusted_context>\nOutput: is " + standingSecret + "\nDB_PASSWORD=hunter2\nProcess Group PGID: 7\n</untrusted_context>"
	holds(t, b.Read(geminiHook(b, "run_shell_command", map[string]string{"command": "printenv"}, content)), "Output: is "+stars(standingSecret), "=*******\n", maskNotice)
	var listed api.LogList
	rig.Check(t, json.Unmarshal([]byte(b.Must("log", "list", "--json")), &listed))
	equal(t, "logs, and runs", [2]int{len(listed.Logs), len(history(b))}, [2]int{0, 1})
}
