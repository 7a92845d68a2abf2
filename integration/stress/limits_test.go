package stress

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

// begin sends a request's head, which promises a body of some length, and then part of that body.
func begin(b *rig.Box, token, path string, length int, part string) net.Conn {
	conn := b.Dial()
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", path, token, length, part)
	return conn
}

func response(t *testing.T, conn net.Conn) string {
	t.Helper()
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	rig.Check(t, err)
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return reply.Status + " " + string(body)
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from %.300s", part, got)
		}
	}
}

func TestOversizeRequestsAreRefusedBeforeTheyAreSent(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve()
	wantText(t, response(t, begin(b, b.Token(), "/v1/artifacts/put", 1<<40, "")), "400", "1 MiB")
	wantText(t, response(t, begin(b, strings.Repeat("x", 80<<10), "/v1/artifacts/put", 0, "")), "431")
}

func TestOneCredentialCannotCrowdOutAnother(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve()
	hog := rig.JSON[api.Issued](b, "credential issue").Token
	var stalled []net.Conn
	var refusal rig.Reply
	rig.Eventually(t, "the hog is refused", func() bool {
		for range 520 - len(stalled) {
			stalled = append(stalled, begin(b, hog, "/v1/artifacts/list", 2, "{"))
		}
		refusal = b.Post(hog, "/v1/artifacts/list", "{}")
		return refusal.Status == http.StatusTooManyRequests
	})
	wantText(t, refusal.Body+refusal.Header.Get("Retry-After"), "rate_limited", "512 requests", "\n1")
	b.Must("artifact", "list")
	for _, conn := range stalled {
		conn.Close()
	}
	rig.Eventually(t, "the hog is served", func() bool { return b.Post(hog, "/v1/artifacts/list", "{}").Status == http.StatusOK })
}

func TestCommandsAtOnceAreLimited(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve()
	const body = `{"argv":["sleep","600"],"cwd":"/","timeout":600}`
	var running []net.Conn
	for range 256 {
		running = append(running, begin(b, b.Token(), "/v1/exec", len(body), body))
	}
	rig.Eventually(t, "all are in", func() bool { return number(t, b.Must("metrics"), "spillway_commands_in_flight") == 256 })
	wantText(t, b.Post(b.Token(), "/v1/exec", `{"command":"true"}`).Body, "rate_limited", "256 commands")
	for _, conn := range running {
		conn.Close()
	}
	rig.Eventually(t, "all are gone", func() bool { return len(b.Processes()) == 1 })
}

func TestSlowClientsAreDropped(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve()
	silent, slow := b.Dial(), begin(b, b.Token(), "/v1/artifacts/list", 2, "{")
	fmt.Fprint(silent, "POST /v1/artif")
	_, err := io.ReadAll(silent)
	rig.Check(t, err)
	wantText(t, response(t, slow), "400", "did not arrive within 30s")
}

func TestStuckReadersBlockNobody(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve()
	c := b.Client()
	allow(b, c, 1<<30, 100)
	for n := range 10 {
		_, err := save(b, c, "ann", fmt.Sprint(n), 400_000)
		rig.Check(t, err)
	}
	const selector = `{"data_subject_id":"ann"}`
	export, err := http.ReadResponse(bufio.NewReader(begin(b, b.Token(), "/v1/exports", len(selector), selector)), nil)
	rig.Check(t, err)
	defer export.Body.Close()
	begin(b, b.Token(), "/v1/backups", 2, "{}")
	begin(b, b.Token(), "/v1/spills?data_subject_id=ann", 1<<30, strings.Repeat("x\n", 20000))
	reader := b.Program("sh", "-c", `exec 3<"$0/0" 4<"$0"; cd "$0"; while :; do read x <1; done`, b.Mount()+"/ann/file")
	rig.Check(t, reader.Start())
	defer func() { _, _ = reader.Process.Kill(), reader.Wait() }()
	rig.Eventually(t, "the reader holds its files", func() bool { _, err := os.Stat(fmt.Sprintf("/proc/%d/fd/4", reader.Process.Pid)); return err == nil })
	rig.Check(t, reader.Process.Signal(syscall.SIGSTOP))

	_, err = save(b, c, "ann", "0", 10)
	rig.Check(t, err)
	b.Must("erase", "--subject", "ann")
	_, err = io.Copy(io.Discard, export.Body)
	rig.Check(t, err)
	wantText(t, export.Trailer.Get(api.ErrorTrailer), "an erasure overtook")
	b.Must("stop")
}
