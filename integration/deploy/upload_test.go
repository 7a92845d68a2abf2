package deploy

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

const (
	uploadedRun = `"run":{"id":"aaaaaaaa","subject":"ada","started":"2026-01-01T00:00:00Z"}`
	uploadedLog = `"log":{"name":"stdout_aaaaaaaa.txt","end":{}}`
	goodUpload  = "{" + uploadedRun + "," + uploadedLog + "}"
)

func encoded(upload string) string { return base64.StdEncoding.EncodeToString([]byte(upload)) }

func TestUpload(t *testing.T) {
	b := rig.New(t)
	b.Serve("--no-mount")
	token := rig.JSON[api.Issued](b, "credential issue").Token
	upload := func(changes ...string) int {
		header := encoded(strings.NewReplacer(changes...).Replace(goodUpload))
		return b.HTTP(http.MethodPost, api.UploadPath, "output\n", "Authorization", "Bearer "+token, api.UploadHeader, header).Status
	}
	for what, change := range map[string][]string{
		"a path for a name":     {"stdout_", "../stdout_"},
		"another run's log":     {"stdout_a", "stdout_b"},
		"no description":        {goodUpload, ""},
		"a log with no end":     {`,"end":{}`, ""},
		"no subject":            {`"subject":"ada",`, ""},
		"a command of any size": {`"subject"`, `"command":"` + strings.Repeat("<", 40_000) + `","subject"`},
	} {
		equal(t, what, upload(change...), http.StatusBadRequest)
		equal(t, "the files after "+what, len(b.Data.Logs("default").Names()), 0)
	}

	// The sender chooses neither where its log lies, nor its checksum, nor a time that retention would never reach.
	equal(t, "an upload", upload(`"end":{}`, `"dir":"/etc","end":{"time":"2999-01-02T00:00:00Z","checksum":1}`, "2026", "2999"), http.StatusOK)
	equal(t, "the same id for another subject", upload("ada", "bob"), http.StatusConflict)
	stored := logs(b)[0]
	equal(t, "where it lies", stored.Path, b.Data.Logs("default").Path("stdout_aaaaaaaa.txt"))
	equal(t, "what it holds", b.Read(stored.Path), "output\n")
	equal(t, "it began in the future", stored.StartedAt.After(time.Now()), false)
	b.Must("backup", "--logs", b.Path("backup.tar"))
}

func TestUploadCutMidwayAndRetriedIsWhole(t *testing.T) {
	for name, cut := range map[string]func(*rig.Box){
		"by the guest": func(*rig.Box) {},
		"by a crash":   func(b *rig.Box) { b.Crash(); b.Serve("--no-mount") },
	} {
		t.Run(name, func(t *testing.T) {
			b := rig.New(t)
			b.Serve("--no-mount")
			token, text := rig.JSON[api.Issued](b, "credential issue").Token, strings.Repeat("output\n", 1000)
			files := func() string { return b.Shell("find " + b.Data.LogRoot() + " -name 'stdout_*' -size +0").Stdout }
			conn := b.Dial()
			fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\n%s: %s\r\nContent-Length: %d\r\n\r\n%s",
				api.UploadPath, token, api.UploadHeader, encoded(goodUpload), len(text), text[:3000])
			rig.Eventually(t, "a part has arrived", func() bool { return files() != "" })
			equal(t, "listed meanwhile", len(logs(b)), 0)
			cut(b)
			conn.Close()
			rig.Eventually(t, "the part is gone", func() bool { return files() == "" })
			b.HTTP(http.MethodPost, api.UploadPath, text, "Authorization", "Bearer "+token, api.UploadHeader, encoded(goodUpload))
			equal(t, "the log", b.Must("log", "read", "last"), text)
			b.Must("backup", "--logs", b.Path("backup.tar"))
		})
	}
}
