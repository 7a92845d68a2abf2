package integration

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

const largestBudget = "16777216"

func TestLongReplyCrossesThePipeAndJSONIntact(t *testing.T) {
	t.Parallel()
	box := rig.New(t).With("SPILLWAY_NO_AUTOSTART=1", "MY_API_TOKEN=hunter2hunter2x9")
	lines := strings.Repeat("é \"<\x1b>\n", 50_000)
	got := rig.JSON[api.Result](box, "run", "--wait", "5m", "--max-output-size", largestBudget, "--", "sh", "-c",
		`lines() { yes "$0" | head -n 50000; }; lines; echo $MY_API_TOKEN; lines; lines >&2`, "é \"<\x1b>")
	if want := lines + strings.Repeat("*", 16) + "\n" + lines; got.Stdout != want || !strings.HasPrefix(got.Stderr, lines+"[1 secret masked") {
		t.Errorf("got %d and %d bytes, want %d and %d with a notice", len(got.Stdout), len(got.Stderr), len(want), len(lines))
	}
}

func TestEveryLargeReplyWaitsForMemory(t *testing.T) {
	t.Parallel()
	box := rig.New(t)
	box.Serve()
	owner, agent := box.Token(), rig.Call(box, box.Client(), api.IssueCredential, api.Grant{Access: "agent"}).Token
	job := rig.JSON[api.Result](box, "run", "--input", "--until", "^200000$", "-c", "seq 200000; cat").JobID
	large := map[string]string{
		string(api.ReadLog):  `{"log":"stdout_` + job + `","max_output_size":` + largestBudget + `}`,
		string(api.GrepLogs): `{"pattern":"^7$","max_output_size":` + largestBudget + `}`,
		string(api.WaitJob):  `{"job_id":"` + job + `","wait":0,"offset":0,"max_output_size":` + largestBudget + `}`,
		api.SpillPath + "?max_output_size=" + largestBudget: strings.Repeat("x", 1<<20+1),
	}
	expect := func(status int, token, path, body string) {
		t.Helper()
		if reply := box.Post(token, path, body); reply.Status != status {
			t.Errorf("%s: got %d, want %d: %.200s", path, reply.Status, status, reply.Body)
		}
	}

	// One spill takes the memory and stalls, 64 wait for it, and the last to come is refused.
	var stalled []net.Conn
	statuses := make(chan int, 66)
	for range cap(statuses) {
		conn := box.Dial()
		stalled = append(stalled, conn)
		_, err := fmt.Fprintf(conn, "POST %s?max_output_size=%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: 99999999\r\n\r\n%s",
			api.SpillPath, largestBudget, agent, strings.Repeat("x", 20<<10))
		rig.Check(t, err)
		go func() {
			if response, err := http.ReadResponse(bufio.NewReader(conn), nil); err == nil {
				statuses <- response.StatusCode
				response.Body.Close()
			}
		}()
	}
	if status := <-statuses; status != http.StatusTooManyRequests {
		t.Fatalf("the first answer is %d", status)
	}
	for path, body := range large {
		if !strings.HasPrefix(path, api.SpillPath) {
			expect(http.StatusTooManyRequests, agent, path, body)
		}
		expect(http.StatusOK, owner, path, body)
	}
	expect(http.StatusOK, agent, api.SpillPath+"?max_output_size="+largestBudget, "short output")
	expect(http.StatusOK, agent, string(api.WaitJob), `{"job_id":"`+job+`","wait":0,"offset":99999999,"max_output_size":`+largestBudget+`}`)
	expect(http.StatusOK, owner, string(api.Exec), `{"command":"seq 200000","max_output_size":`+largestBudget+`}`)
	for _, conn := range stalled {
		conn.Close()
	}
	rig.Eventually(t, "the memory is given back", func() bool {
		return box.Post(agent, string(api.ReadLog), large[string(api.ReadLog)]).Status == http.StatusOK
	})
	box.Must("job", "kill", job)
}
