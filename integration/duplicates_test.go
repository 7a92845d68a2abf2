package integration

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

func TestNothingMayBeGivenTwice(t *testing.T) {
	c := newCaller(t)
	kept := c.put(newArtifact())
	for route, body := range map[string]string{
		"erasures":           `{"data_subject_id":"bob","data_subject_id":"ann"}`,
		"exports":            `{"data_subject_id":"bob","data_subject_\u0069d":"ann"}`,
		"artifacts/get":      `{"id":"","id":"` + kept.ID + `"}`,
		"artifacts/limits":   `{"set":{"max_bytes":1,"max_bytes":2}}`,
		"exec":               `{"command":"true","env":{"A":"1","A":"2"}}`,
		"backups":            `{"logs":true,"logs":true}`,
		"erasures?a=1&a=2":   `{"data_subject_id":"ann"}`,
		"artifacts/list?a&a": `{}`,
		"spills?data_subject_id=bob&data_subject_%69d=ann": "output",
	} {
		refused(t, c.Post(c.token, "/v1/"+route, body), 400, api.InvalidBody, "twice")
	}
	upload := base64.StdEncoding.EncodeToString([]byte(`{"run":{"subject":"bob","subject":"ann"}}`))
	refused(t, c.HTTP("POST", api.UploadPath, "", "Authorization", "Bearer "+c.token, api.UploadHeader, upload), 400, api.InvalidBody, "twice")

	conn := c.Dial()
	fmt.Fprintf(conn, "POST /v1/status HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n%s: default\r\n%[2]s: team\r\nContent-Length: 2\r\n\r\n{}", c.token, api.ProjectHeader)
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	rig.Check(t, err)
	defer reply.Body.Close()
	equal(t, "two projects", reply.StatusCode, 400)
	equal(t, "nothing was erased", c.Must("artifact", "get", kept.ID), "\x01\x02\x03")
}

func TestSelectorFlagMayNotBeRepeated(t *testing.T) {
	c := newCaller(t)
	first, second := c.put(newArtifact()), c.put(newArtifact())
	for _, line := range []string{
		"erase --subject bob --subject ann", "--subject bob erase --json --subject=ann", "export --subject bob -subject ann",
		"erase --subject ann --project team --project default",
	} {
		out := c.Run(strings.Fields(line)...)
		equal(t, line, [2]any{out.Status, out.Stdout}, [2]any{1, ""})
		holds(t, out.Stderr, "is given more than once")
	}
	equal(t, "nothing was erased", c.has(first), true)
	withVariables := c.With("SPILLWAY_SUBJECT=bob", "SPILLWAY_PROJECT=team")
	holds(t, withVariables.Must("export", "--subject", "ann", "--project", "default"), first.ID)
	holds(t, c.Must("erase", "--reason", "--reason", "--source", first.Source, "--source", second.Source), "artifacts 2")
}
