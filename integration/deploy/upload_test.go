package deploy

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

func TestUpload(t *testing.T) {
	b := rig.New(t)
	b.Serve("--no-mount")
	token := rig.JSON[api.Issued](b, "credential issue").Token
	upload := func(name, record string) int {
		return b.HTTP(http.MethodPost, api.UploadPath+"?name="+url.QueryEscape(name), "output\n",
			"Authorization", "Bearer "+token, api.RecordHeader, base64.StdEncoding.EncodeToString([]byte(record))).Status
	}
	const name, good = "stdout_aaaaaaaa.txt", `{"subject":"ada","end":{}}`

	for what, bad := range map[string][2]string{
		"a path for a name":               {"../" + name, good},
		"no record":                       {name, ""},
		"no end":                          {name, `{"subject":"ada"}`},
		"no subject":                      {name, `{"end":{}}`},
		"a record that outgrows its file": {name, `{"subject":"ada","end":{},"command":"` + strings.Repeat("<", 40_000) + `"}`},
	} {
		equal(t, what, upload(bad[0], bad[1]), http.StatusBadRequest)
		equal(t, "the files after "+what, len(b.Data.Logs("default").Names()), 0)
	}

	// The sender chooses neither where its log lies, nor its checksum, nor a time that retention would never reach.
	const odd = `{"subject":"ada","dir":"/etc","started":"2999-01-01T00:00:00Z","end":{"time":"2999-01-02T00:00:00Z","checksum":1}}`
	equal(t, "an upload", upload(name, odd), http.StatusOK)
	equal(t, "the same name again", upload(name, good), http.StatusConflict)
	stored := logs(b)[0]
	equal(t, "where it lies", stored.Path, b.Data.Logs("default").Path(name))
	equal(t, "what it holds", b.Read(stored.Path), "output\n")
	equal(t, "it ended in the future", stored.StartedAt.Add(api.Seconds(stored.Duration)).After(time.Now()), false)
	b.Must("backup", "--logs", b.Path("backup.tar"))
}
