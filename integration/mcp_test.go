package integration

import (
	"os"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"spillway/integration/rig"
)

type agent struct {
	t *testing.T
	*sdk.ClientSession
}

func connect(t *testing.T, b *rig.Box) agent {
	t.Helper()
	return connectAs(t, b, "test")
}

func connectAs(t *testing.T, b *rig.Box, name string, flags ...string) agent {
	t.Helper()
	server := b.Command(append([]string{"mcp"}, flags...)...)
	session, err := sdk.NewClient(&sdk.Implementation{Name: name}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: server}, nil)
	rig.Check(t, err)
	t.Cleanup(func() { session.Close() })
	return agent{t, session}
}

// use returns a tool's text, marked if it is an error.
func (a agent) use(tool string, arguments any) string {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
	rig.Check(a.t, err)
	text, _ := result.Content[0].(*sdk.TextContent)
	if result.IsError {
		return "ERROR " + text.Text
	}
	return text.Text
}

func TestMCPAnnotationsAreTrue(t *testing.T) {
	t.Parallel()
	tools, err := connect(t, rig.New(t)).ListTools(t.Context(), nil)
	rig.Check(t, err)
	var readOnly, destructive []string
	for _, tool := range tools.Tools {
		if tool.Annotations.ReadOnlyHint {
			readOnly = append(readOnly, tool.Name)
		}
		if *tool.Annotations.DestructiveHint {
			destructive = append(destructive, tool.Name)
		}
	}
	equal(t, "read-only", readOnly, strings.Fields("follow_job get_artifact grep_log list_artifacts list_jobs list_logs read_log screen_job wait_job"))
	equal(t, "destructive", destructive, strings.Fields("delete_artifact execute_command kill_job put_artifact send_job signal_job"))
}

func TestMCPRunsCommandsWhereItsCallerIs(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve()
	a := connect(t, b.With("ONLY_HERE=yes"))
	equal(t, "small", a.use("execute_command", fields{"command": "pwd; echo $ONLY_HERE; cat"}), "exit_code: 0\n--- stdout ---\n"+b.Work+"\nyes\n")
	failed := a.use("execute_command", fields{"command": "seq 20000; echo 'FAIL: x'; seq 20000; exit 1"})
	holds(t, failed, "exit_code: 1\n", "FAIL: x")
	equal(t, "read", a.use("read_log", fields{"log": pointerIn(t, failed), "lines": "400-401"}), "400\n401\n")
	holds(t, a.use("grep_log", fields{"pattern": "FAIL"}), "20001:FAIL: x")
	holds(t, a.use("list_logs", fields{"failed": true}), "exit 1")
	holds(t, a.use("read_log", fields{"log": "/etc/passwd"}), "ERROR ")
	holds(t, a.use("execute_command", fields{"command": "true", "cwd": "missing"}), "ERROR cwd")

	started := a.use("execute_command", fields{"command": "echo ready; until [ -e go ]; do sleep .02; done; echo next; sleep 600", "until": "ready"})
	job := regexp.MustCompile(`job_id: (\w+)`).FindStringSubmatch(started)[1]
	b.Shell("touch go")
	holds(t, a.use("wait_job", fields{"job_id": job, "until": "next"}), "running: true", "--- stdout ---\nnext\n")
	holds(t, a.use("list_jobs", nil), job+"  running")
	holds(t, a.use("kill_job", fields{"job_id": job}), "exit_code: -15")
}

func TestMCPArtifacts(t *testing.T) {
	t.Parallel()
	a := connect(t, rig.New(t))
	long := "x" + strings.Repeat("é", 6000)
	a.use("put_artifact", fields{"name": "a/plan.md", "content": "first"})
	a.use("put_artifact", fields{"name": "a/plan.md", "content": long})
	equal(t, "the first part", a.use("get_artifact", fields{"artifact": "a/plan.md"}), long[:9899]+"\n[2102 more bytes: call again with offset 9899]")
	equal(t, "the rest", a.use("get_artifact", fields{"artifact": "a/plan.md", "offset": 9899}), long[9899:])
	id := a.use("put_artifact", fields{"name": "blob", "kind": "state", "content": "/w==", "base64": true})[:36]
	equal(t, "binary", a.use("get_artifact", fields{"artifact": id}), "[binary, as base64]\n/w==")
	equal(t, "delete", a.use("delete_artifact", fields{"artifact": "blob"}), "deleted")
	equal(t, "listed", strings.Count(a.use("list_artifacts", nil), "\n"), 1)
}

func TestMCPGivesStructureToProgramsAndTextToHarnesses(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	for client, isStructured := range map[string]bool{
		"my-program": true, "claude-code": false, "codex-mcp-client": false, "my-program --structured=false": false, "claude-code --structured": true,
	} {
		words := strings.Fields(client)
		a := connectAs(t, b, words[0], words[1:]...)
		tools, err := a.ListTools(t.Context(), nil)
		rig.Check(t, err)
		for _, tool := range tools.Tools {
			equal(t, client+" gets the output schema of "+tool.Name, tool.OutputSchema != nil, isStructured)
		}
		result, err := a.CallTool(t.Context(), &sdk.CallToolParams{Name: "execute_command", Arguments: fields{"command": "true"}})
		rig.Check(t, err)
		equal(t, client+" gets structured content", result.StructuredContent != nil, isStructured)
		equal(t, "the content", result.Content, []sdk.Content{&sdk.TextContent{Text: "exit_code: 0\n"}})
	}
}

func TestMCPFitsTheWholeReplyToTheBudget(t *testing.T) {
	t.Parallel()
	a := connect(t, rig.New(t))
	fits := func(what, reply string, parts ...string) {
		t.Helper()
		holds(t, reply, parts...)
		if len(reply) > 10_000 || len(reply) < 8000 {
			t.Errorf("%s took %d bytes", what, len(reply))
		}
	}
	const both = "seq 9000; echo 'FAIL: out'; seq 9000; (seq 9000; echo 'FAIL: err'; seq 9000) >&2; "
	fits("two floods", a.use("execute_command", fields{"command": both + "exit 1"}), "FAIL: out", "FAIL: err")
	fits("two streams that each fit", a.use("execute_command", fields{"command": "seq 2000; seq 2000 >&2"}), "Full output saved to")
	fits("a flood beside a line", a.use("execute_command", fields{"command": "seq 90000; echo small >&2"}), "--- stderr ---\nsmall\n")
	fits("a hidden failure", a.use("execute_command", fields{"command": both + "(seq 99; echo 'error: hid'; seq 99; exit 2) | tail -1"}), "error: hid")
	fits("a job's first reply", a.use("execute_command", fields{"command": both + "echo up >&2; read x; " + both, "input": true, "until": "up"}), "running: true")
	fits("its last", a.use("send_job", fields{"job_id": "last", "until": "never"}), "exit_code: 0", "FAIL: out", "FAIL: err")
	a.use("put_artifact", fields{"name": "blob", "content": strings.Repeat("////", 9000), "base64": true})
	fits("a binary artifact", a.use("get_artifact", fields{"artifact": "blob"}), "more bytes")
}

func TestMCPOutlivesItsWorkingDirectory(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	a := connect(t, b)
	ranIn := func(dir string) string { return "exit_code: 0\n--- stdout ---\n" + dir + "\n" }
	pwd := func(cwd string) string { return a.use("execute_command", fields{"command": "pwd -P", "cwd": cwd}) }

	rig.Check(t, os.Rename(b.Work, b.Path("renamed")))
	equal(t, "renamed", pwd(""), ranIn(b.Path("renamed")))

	rig.Check(t, os.Remove(b.Path("renamed")))
	holds(t, pwd(""), "ERROR the command was not run", b.Work, "has been deleted", "absolute cwd")
	equal(t, "an absolute cwd", pwd(b.Path("tmp")), ranIn(b.Path("tmp")))
	equal(t, "a cwd that leads out", pwd("../tmp"), ranIn(b.Path("tmp")))
	long := a.use("execute_command", fields{"command": "seq 20000", "cwd": b.Dir})
	equal(t, "a log", a.use("read_log", fields{"log": pointerIn(t, long), "lines": "7-7"}), "7\n")
	holds(t, a.use("put_artifact", fields{"name": "note", "content": "x"}), `"note"  1 bytes`)

	rig.Check(t, os.MkdirAll(b.Work+"/sub", 0o700))
	equal(t, "made again", pwd(""), ranIn(b.Work))
	equal(t, "below it", pwd("sub"), ranIn(b.Work+"/sub"))
}

func TestMCPStartsInADeletedDirectory(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	w := startWire(t, b.Program("sh", "-c", "mkdir gone && cd gone && rmdir ../gone && exec spillway mcp"))
	w.execute(1, `{"command":"pwd"}`)
	holds(t, w.receive(), b.Work+"/gone", "has been deleted")
	rig.Check(t, os.Mkdir(b.Work+"/gone", 0o700))
	w.execute(2, `{"command":"pwd"}`)
	holds(t, w.receive(), `exit_code: 0\n--- stdout ---\n`+b.Work+`/gone\n`)
}

func TestMCPWithTheTypeScriptClient(t *testing.T) {
	t.Parallel()
	node := rig.NeedProgram(t, "node")
	script := rig.Root(t) + "/integration/testdata/mcp"
	b := rig.New(t)
	rig.Need(t, b.Shell("test -d "+script+"/node_modules").Status == 0, "`npm ci` in "+script)
	out := b.Finish(b.Program(node, script+"/client.test.mjs", rig.Binary()))
	equal(t, "the client", out, rig.Output{Stdout: "ok\n"})
}
