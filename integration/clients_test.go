package integration

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

func TestPythonClient(t *testing.T) {
	t.Parallel()
	python, client := rig.NeedPython(t, "httpx", "jsonschema", "pytest", "agents")
	holds(t, rig.New(t).Succeed(python, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", client), " passed")
}

func TestTypeScriptClient(t *testing.T) {
	t.Parallel()
	node, client := rig.NeedTypeScript(t)
	b := rig.New(t)
	b.Succeed(node, client+"/node_modules/typescript/bin/tsc", "--project", client)
	files, _ := filepath.Glob(client + "/test/*.test.js")
	holds(t, b.Succeed(node, append([]string{"--test", "--test-reporter=tap"}, files...)...), "# fail 0")
}

func TestStartPrintsWhatAClientNeeds(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	holds(t, b.With("SPILLWAY_NO_AUTOSTART=1").Run("start").Stderr, "no daemon is running")
	socket := strings.TrimSpace(b.Must("start"))
	first := b.Status()
	equal(t, "the socket", socket, first.Socket)
	equal(t, "the owner's", rig.JSON[map[string]string](b, "start"), map[string]string{"socket": socket, "token_file": b.Data.TokenFile()})
	equal(t, "with a token", rig.JSON[map[string]string](b.With("SPILLWAY_TOKEN=any"), "start"), map[string]string{"socket": socket})
	equal(t, "the daemon", b.Status().PID, first.PID)
}

func TestRunTakesARequest(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	run := func(request string) rig.Output { return b.Pipe(strings.NewReader(request), "run", "--request") }
	rig.Check(t, os.Mkdir(b.Work+"/sub", 0o700))
	r := rig.Decode[api.Result](b, run(`{"command": "echo $PWD $A; cat; exit 3", "cwd": "sub", "env": {"A": "b"}}`))
	equal(t, "the reply", [2]any{r.Stdout, r.ExitCode}, [2]any{b.Work + "/sub b\n", 3})
	refused := run(`{"command": "touch ran", "timeout_ms": 5}`)
	equal(t, "an unknown field", refused.Status, 125)
	holds(t, refused.Stderr, "timeout_ms")
}

func TestRequestedCommandEndsWithItsReader(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	for _, wait := range []int{0, 600} {
		run := b.Command("run", "--request")
		run.Stdin = strings.NewReader(fmt.Sprintf(`{"command": "touch began%d; sleep 600", "wait": %[1]d}`, wait))
		reply, err := run.StdoutPipe()
		rig.Check(t, err)
		rig.Check(t, run.Start())
		rig.Eventually(t, "the command has begun", func() bool { return b.Shell(fmt.Sprint("test -e began", wait)).Status == 0 })
		reply.Close()
		holds(t, fmt.Sprint(run.Wait()), "terminated")
	}
}

func TestSpillTakesANameAndAnExitCode(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve()
	output := sequence(9000) + "error: the needle\n" + sequence(9000)
	b.Pipe(strings.NewReader(output), "spill", "--name", "deploy --password hunter2hunter2", "--exit-code", "2")
	posted, err := b.Client().Spill(t.Context(), strings.NewReader(output), url.Values{"name": {"build"}, "exit_code": {"3"}})
	rig.Check(t, err)
	holds(t, posted.Preview, "error: the needle")
	list := b.Must("log", "list", "--failed")
	holds(t, list, "exit 2", "deploy --password", "exit 3", "build")
	lacks(t, list, "hunter2")
	holds(t, b.Pipe(strings.NewReader("x"), "spill", "--exit-code", "256").Stderr, "from 0 to 255")
}

// Python's http.client, for one, writes the whole request before it reads.
func TestRefusalReachesAClientThatWritesFirst(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve()
	body := bytes.Repeat([]byte(" "), 1_600_000)
	for _, c := range []struct {
		path, token string
		chunked     bool
		want        api.Code
	}{
		{string(api.PutArtifact), b.Token(), false, api.InvalidArtifact},
		{string(api.PutArtifact), b.Token(), true, api.InvalidArtifact},
		{string(api.PutArtifact), "wrong", false, api.Unauthenticated},
		{api.SpillPath + "?exit_code=x", b.Token(), true, api.InvalidBody},
		{"/v1/unknown", b.Token(), false, api.NotFound},
	} {
		conn, err := net.Dial("unix", b.Status().Socket)
		rig.Check(t, err)
		request, err := http.NewRequest(http.MethodPost, "http://localhost"+c.path, bytes.NewReader(body))
		rig.Check(t, err)
		if request.Header.Set("Authorization", "Bearer "+c.token); c.chunked {
			request.ContentLength = -1
		}
		rig.Check(t, request.Write(conn))
		response, err := http.ReadResponse(bufio.NewReader(conn), request)
		rig.Check(t, err)
		reply, _ := io.ReadAll(response.Body)
		holds(t, string(reply), fmt.Sprintf(`"code":%q`, c.want))
		response.Body.Close()
		conn.Close()
	}
}
