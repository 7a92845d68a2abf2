package integration

import (
	"context"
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
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: b.Command("mcp")}, nil)
	rig.Check(t, err)
	t.Cleanup(func() { session.Close() })
	return agent{t, session}
}

// use returns a tool's text, marked if it is an error.
func (a agent) use(tool string, arguments fields) string {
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
	equal(t, "read-only", readOnly, strings.Fields("get_artifact grep_log list_artifacts list_jobs list_logs read_log wait_job"))
	equal(t, "destructive", destructive, strings.Fields("delete_artifact execute_command kill_job put_artifact"))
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

func TestMCPCancellationStopsTheCommand(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	a := connect(t, b)
	sleep := func(ctx context.Context) {
		go func() {
			_, _ = a.CallTool(ctx, &sdk.CallToolParams{Name: "execute_command", Arguments: fields{"command": "sleep 600", "wait": 600}})
		}()
		rig.Eventually(t, "it runs", func() bool { return b.Find("sleep 600") != 0 })
	}
	ctx, cancel := context.WithCancel(t.Context())
	sleep(ctx)
	cancel()
	rig.Eventually(t, "it is gone", func() bool { return b.Find("sleep 600") == 0 })
	holds(t, a.use("execute_command", fields{"command": "echo alive"}), "alive")
}

func TestMCPEndsWithItsInputAndTakesItsCommand(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	server := b.Command("mcp")
	input, err := server.StdinPipe()
	rig.Check(t, err)
	rig.Check(t, server.Start())
	_, err = input.Write([]byte(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"execute_command","arguments":{"command":"sleep 600","wait":600}}}
`))
	rig.Check(t, err)
	rig.Eventually(t, "it runs", func() bool { return b.Find("sleep 600") != 0 })
	input.Close()
	rig.Eventually(t, "both are gone", func() bool { return len(b.Processes()) == 0 })
	rig.Check(t, server.Wait())
}

func TestMCPArtifacts(t *testing.T) {
	t.Parallel()
	a := connect(t, rig.New(t))
	long := "x" + strings.Repeat("é", 6000)
	a.use("put_artifact", fields{"name": "a/plan.md", "content": "first"})
	a.use("put_artifact", fields{"name": "a/plan.md", "content": long})
	equal(t, "the first part", a.use("get_artifact", fields{"artifact": "a/plan.md"}), long[:9999]+"\n[2002 more bytes: call again with offset 9999]")
	equal(t, "the rest", a.use("get_artifact", fields{"artifact": "a/plan.md", "offset": 9999}), long[9999:])
	id := a.use("put_artifact", fields{"name": "blob", "kind": "state", "content": "/w==", "base64": true})[:36]
	equal(t, "binary", a.use("get_artifact", fields{"artifact": id}), "[binary, as base64]\n/w==")
	equal(t, "delete", a.use("delete_artifact", fields{"artifact": "blob"}), "deleted")
	equal(t, "listed", strings.Count(a.use("list_artifacts", nil), "\n"), 1)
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
