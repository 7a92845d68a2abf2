package integration

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"spillway/integration/rig"
)

// wire talks to an MCP server in bare lines, to send and see what an SDK would hide.
type wire struct {
	t      *testing.T
	server *exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
}

// startWire returns once the server is initialized. The server is stopped when the test ends.
func startWire(t *testing.T, server *exec.Cmd) wire {
	t.Helper()
	input, err := server.StdinPipe()
	rig.Check(t, err)
	output, theirs, err := os.Pipe()
	rig.Check(t, err)
	defer theirs.Close()
	rig.Check(t, output.SetReadDeadline(time.Now().Add(2*time.Minute)))
	server.Stdout = theirs
	rig.Check(t, server.Start())
	t.Cleanup(func() {
		input.Close()
		output.Close()
		if t.Failed() {
			_ = server.Process.Kill()
		}
		rig.Check(t, server.Wait())
	})
	w := wire{t, server, input, bufio.NewReader(output)}
	w.send(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`)
	holds(t, w.receive(), `"serverInfo"`)
	w.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return w
}

func (w wire) send(line string) {
	w.t.Helper()
	_, err := io.WriteString(w.input, line+"\n")
	rig.Check(w.t, err)
}

func (w wire) receive() string {
	w.t.Helper()
	line, err := w.output.ReadString('\n')
	rig.Check(w.t, err)
	return strings.TrimSuffix(line, "\n")
}

// rest hangs up, and returns all that the server writes before it ends.
func (w wire) rest() string {
	w.t.Helper()
	w.input.Close()
	text, err := io.ReadAll(w.output)
	rig.Check(w.t, err)
	return string(text)
}

func executeLine(id int, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"execute_command","arguments":%s}}`, id, arguments)
}

func (w wire) execute(id int, arguments string) {
	w.t.Helper()
	w.send(executeLine(id, arguments))
}

func (w wire) cancel(id int) {
	w.t.Helper()
	w.send(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id))
}

const (
	pingLine = `{"jsonrpc":"2.0","id":"ping","method":"ping"}`
	pongLine = `{"jsonrpc":"2.0","id":"ping","result":{}}`
)

// ping checks that the server lives, and has written nothing else.
func (w wire) ping() {
	w.t.Helper()
	w.send(pingLine)
	equal(w.t, "the next line", w.receive(), pongLine)
}

func awaitProcess(b *rig.Box, line string) {
	b.T.Helper()
	rig.Eventually(b.T, line+" runs", func() bool { return b.Find(line) != 0 })
}

func awaitNoProcess(b *rig.Box, line string) {
	b.T.Helper()
	rig.Eventually(b.T, line+" is gone", func() bool { return b.Find(line) == 0 })
}

func TestMCPAnswersAMalformedLineAndGoesOn(t *testing.T) {
	t.Parallel()
	w := startWire(t, rig.New(t).Command("mcp"))
	for _, c := range []struct{ line, code, id string }{
		{"hello", "-32700", "null"},
		{`{"jsonrpc":"2.0","id":1,"method":`, "-32700", "null"},
		{pingLine + pingLine, "-32700", "null"},
		{"\xff\x00", "-32700", "null"},
		{"5", "-32600", "null"},
		{"null", "-32600", "null"},
		{"[]", "-32600", "null"},
		{`{"id":7,"method":"ping"}`, "-32600", "7"},
		{`{"jsonrpc":"2.0","id":"a"}`, "-32600", `"a"`},
		{`{"jsonrpc":"2.0","id":7,"method":5}`, "-32600", "7"},
		{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, "-32600", "null"},
		{`{"jsonrpc":"2.0","id":7,"method":"nothing"}`, "-32601", "7"},
		{`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":5}`, "-32602", "7"},
		{`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":null}`, "-32600", "7"},
		{executeLine(7, `{"command":"`+strings.Repeat("x", 17<<20)+`"}`), "-32600", "null"},
	} {
		w.send(c.line)
		holds(t, w.receive(), `"code":`+c.code, `"id":`+c.id)
		w.ping()
	}
	for _, unanswered := range []string{
		"", " \r", `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"x"}}`, `{"jsonrpc":"2.0","id":9,"result":{}}`,
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":[]}}`,
		`{"jsonrpc":"2.0","method":"notifications/cancelled"}`,
	} {
		w.send(unanswered)
		w.ping()
	}
	w.send(`{"jsonrpc":"2.0","id":8,"method":"tools/call","params":{"name":"list_jobs"}}` + "\r")
	holds(t, w.receive(), `"id":8`, "no jobs")
}

func TestMCPAnswersABatchInOneLine(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	w := startWire(t, b.Command("mcp"))
	w.send("[5," + pingLine + "," + executeLine(1, `{"command":"sleep 600"}`) + `,{"jsonrpc":"2.0","method":"notifications/nothing"}]`)
	awaitProcess(b, "sleep 600")
	w.execute(1, `{"command":"true"}`)
	holds(t, w.receive(), "the id 1 is in use", `"id":null`)
	w.cancel(1)
	batch := w.receive()
	holds(t, batch, `[{"error":{"code":-32600`, pongLine+"]")
	equal(t, "replies", strings.Count(batch, `{"jsonrpc"`)+strings.Count(batch, `{"error"`), 2)
}

func TestMCPSendsProgressWhileACallWaits(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	w := startWire(t, b.Command("mcp"))
	const blocked = `{"command":"until [ -e go ]; do sleep .02; done"}`
	w.execute(1, blocked) // with no token, it gets no progress
	w.execute(2, blocked+`,"_meta":{"progressToken":"two"}`)
	holds(t, w.receive(), `"notifications/progress"`, `"progressToken":"two"`, `"progress":2`)
	holds(t, w.receive(), `"notifications/progress"`, `"progressToken":"two"`, `"progress":4`)
	b.Shell("touch go")
	for replies := 0; replies < 2; {
		if line := w.receive(); !strings.Contains(line, `"progressToken":"two"`) {
			holds(t, line, "exit_code: 0")
			replies++
		}
	}
	equal(t, "after the replies", w.rest(), "")
}

func TestMCPCancellationStopsTheCommandAndGetsNoReply(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	w := startWire(t, b.Command("mcp"))
	for id, arguments := range []string{`{"command":"sleep 600"}`, `{"command":"sleep 600","wait":50}`} {
		w.execute(id+1, arguments)
		awaitProcess(b, "sleep 600")
		w.cancel(id + 1)
		awaitNoProcess(b, "sleep 600")
		w.ping()
	}
	equal(t, "the replies", w.rest(), "")
}

func TestMCPCancellationLeavesACommandWithALongWait(t *testing.T) {
	t.Parallel()
	for name, hangsUp := range map[string]bool{"the client stays": false, "the client hangs up at once": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := rig.New(t)
			w := startWire(t, b.Command("mcp"))
			w.execute(1, `{"command":"sleep 601; touch survived","wait":600}`)
			w.execute(2, `{"command":"sleep 602"}`)
			awaitProcess(b, "sleep 601")
			awaitProcess(b, "sleep 602")
			w.cancel(1)
			if hangsUp {
				w.input.Close()
			} else {
				w.cancel(2)
			}
			// The second command was given up later. Once it is gone, the first has had its chance to be stopped.
			awaitNoProcess(b, "sleep 602")
			left := b.Find("sleep 601")
			if left == 0 {
				t.Fatal("the command was stopped")
			}
			rig.Eventually(t, "it is a job", func() bool { return strings.Contains(b.Must("job", "list"), "sleep 601") })
			rig.Check(t, syscall.Kill(left, syscall.SIGTERM))
			rig.Eventually(t, "the command goes on", func() bool { return b.Shell("test -e survived").Status == 0 })
			lacks(t, w.rest(), `"id":1`)
		})
	}
}

func TestMCPTakesItsCommandWhenItEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(wire) error{
		"with its input": func(w wire) error { return w.input.Close() },
		"on a signal":    func(w wire) error { return w.server.Process.Signal(syscall.SIGTERM) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := rig.New(t)
			w := startWire(t, b.Command("mcp"))
			w.execute(1, `{"command":"sleep 600","wait":600}`)
			awaitProcess(b, "sleep 600")
			rig.Check(t, end(w))
			rig.Eventually(t, "both are gone", func() bool { return len(b.Processes()) == 0 })
		})
	}
}
