package deliver

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"spillway/daemon/api"
	"spillway/daemon/home"
	"spillway/daemon/launch"
	"spillway/spill"
	"spillway/spill/logdir"
)

// fakeDaemon keeps uploaded logs in a folder, and says what it was sent.
type fakeDaemon struct {
	t      *testing.T
	target launch.Target
	stored logdir.Folder

	mu      sync.Mutex
	heard   []string
	refusal api.Code
}

func newFakeDaemon(t *testing.T, token string) *fakeDaemon {
	t.Setenv("TMPDIR", t.TempDir())
	d := &fakeDaemon{t: t, stored: logdir.Folder(t.TempDir())}
	d.target = launch.Target{Home: home.Dir(t.TempDir()), Token: token, NoAutostart: true}
	sockets, err := os.MkdirTemp("/tmp", "sw-") // a test's own folder is too long for a socket's path
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(sockets) })
	d.target.Settings.Socket = filepath.Join(sockets, "socket")
	check(t, os.WriteFile(d.target.Home.TokenFile(), []byte("owner"), 0o600))
	return d
}

func (d *fakeDaemon) listen() {
	listener, err := net.Listen("unix", d.target.Settings.Socket)
	check(d.t, err)
	server := &http.Server{Handler: d}
	go func() { _ = server.Serve(listener) }()
	d.t.Cleanup(func() { server.Close() })
}

func (d *fakeDaemon) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	var name string
	switch r.URL.Path {
	case "/health":
		w.Header().Set(api.ProtocolHeader, api.Protocol)
		return
	case string(api.KeptLogs):
		_, _ = w.Write(body)
		return
	case api.UploadPath:
		var upload api.Upload
		header, _ := base64.StdEncoding.DecodeString(r.Header.Get(api.UploadHeader))
		_ = json.Unmarshal(header, &upload)
		if d.heard = append(d.heard, "end"); upload.Log != nil {
			name, d.heard[len(d.heard)-1] = upload.Log.Name, "log"
		}
	default:
		var key logdir.Key
		_ = json.Unmarshal(body, &key)
		name, d.heard = logdir.Name(logdir.Stdout, key.ID), append(d.heard, "notice")
	}
	if d.refusal != "" {
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(api.ErrorReply{Error: &api.Error{Code: d.refusal, Message: "no"}})
		return
	}
	if name != "" {
		_ = os.WriteFile(d.stored.Path(name), body, 0o600)
	}
	_ = json.NewEncoder(w).Encode(api.Stored{Logs: []api.RunLog{{ID: logdir.ID(name), Bytes: int64(len(body)), Path: d.stored.Path(name)}}})
}

func (d *fakeDaemon) wantHeard(want ...string) {
	d.t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	equal(d.t, "the daemon heard", d.heard, want)
	d.heard = nil
}

func (d *fakeDaemon) run(outputBytes int, spillDir string) spill.Spilled {
	spec := spill.Spec{Label: "make", Request: spill.Request{SpillDir: spillDir}}
	spilled, err := spill.Capture(strings.NewReader(strings.Repeat("x\n", outputBytes/2)), spec, To(d.target), new(0))
	check(d.t, err)
	return spilled
}

const small, big = 10, 20_000

func wantIndexed(t *testing.T, reply spill.Spilled, dir logdir.Folder, indexed bool) {
	t.Helper()
	equal(t, "the pointer's folder", filepath.Dir(reply.Artifact), string(dir))
	equal(t, "indexed", !strings.Contains(reply.Preview, "not in the store"), indexed)
}

func TestOwnerTroublesTheDaemonOnlyForAPointer(t *testing.T) {
	d := newFakeDaemon(t, "")
	own, chosen := d.target.Home.Logs(api.DefaultProject), t.TempDir()
	wantIndexed(t, d.run(big, ""), own, true) // a later scan finds it
	d.listen()
	d.run(small, "")
	wantIndexed(t, d.run(big, chosen), logdir.Folder(chosen), true)
	d.wantHeard()
	wantIndexed(t, d.run(big, ""), d.stored, true)
	d.wantHeard("notice")
	equal(t, "side records", len(own.Pending()), 4)
}

func TestOwnersLogInATempFolderIsIndexedOrSaysSo(t *testing.T) {
	d := newFakeDaemon(t, "")
	check(t, os.WriteFile(d.target.Home.LogRoot(), nil, 0o600)) // so that no folder can be made there
	temp := To(d.target).Folders(true)[1]
	d.run(small, "")
	equal(t, "records of a small run", len(temp.Pending()), 0)
	wantIndexed(t, d.run(big, ""), temp, false)
	d.listen()
	wantIndexed(t, d.run(big, ""), d.stored, true)
	d.wantHeard("notice", "notice")
}

func TestGuestUploadsItsLogsAndThenItsEnd(t *testing.T) {
	d := newFakeDaemon(t, "guest")
	d.listen()
	local, _ := GuestFolder(d.target)
	wantIndexed(t, d.run(big, ""), d.stored, true)
	d.wantHeard("log", "end")
	chosen := t.TempDir()
	wantIndexed(t, d.run(big, chosen), logdir.Folder(chosen), false)
	d.wantHeard("end")
	equal(t, "local files", [2]int{len(local.Names()), len(local.Pending())}, [2]int{})
}

func TestGuestCatchesUpAfterAnOutage(t *testing.T) {
	d := newFakeDaemon(t, "guest")
	local, _ := GuestFolder(d.target)
	unsent := d.run(big, "")
	wantIndexed(t, unsent, local, false)
	d.listen()
	d.run(small, "")
	d.wantHeard("end", "log", "end")
	target, err := os.Readlink(unsent.Artifact)
	check(t, err)
	equal(t, "the printed pointer leads to", filepath.Dir(target), string(d.stored))
	equal(t, "side records", len(local.Pending()), 0)
}

func TestGuestRemovesItsCopyOnlyOfAnErasedRun(t *testing.T) {
	d := newFakeDaemon(t, "guest")
	unsent := d.run(big, "")
	d.listen()
	for _, refusal := range []api.Code{api.NotFound, api.Unauthenticated, api.Erased} {
		d.mu.Lock()
		d.refusal = refusal
		d.mu.Unlock()
		d.run(small, "")
		_, err := os.Lstat(unsent.Artifact)
		equal(t, "its copy is gone after "+string(refusal), errors.Is(err, os.ErrNotExist), refusal == api.Erased)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}
