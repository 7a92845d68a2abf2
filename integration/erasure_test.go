package integration

import (
	"bufio"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

// These are the out-of-the-way places where a subject's data could outlast its erasure.

func erasedLogs(b *rig.Box, subject string) int {
	return rig.JSON[api.ErasureReply](b, "erase", "--subject", subject).Deleted[api.LogSection]
}

func TestErasureReachesAMountThatWasReplaced(t *testing.T) {
	c := newCaller(t)
	rig.NeedRoot(t)
	mount, path := c.Mount(), c.put(newArtifact()).Path
	bound := c.Path("work")
	rig.Check(t, syscall.Mount(mount, bound, "", syscall.MS_BIND, ""))
	defer func() { rig.Check(t, syscall.Unmount(bound, syscall.MNT_DETACH)) }()
	equal(t, "through the bind", c.Read(bound+"/ann/state/plan"), "\x01\x02\x03")
	rig.Check(t, syscall.Unmount(mount, syscall.MNT_DETACH))
	rig.Eventually(t, "it is mounted again", func() bool { _, err := os.Stat(path); return err == nil })
	c.send("erasures", fields{"data_subject_id": "ann"})
	_, err := os.ReadFile(bound + "/ann/state/plan")
	equal(t, "gone there too", os.IsNotExist(err), true)
}

func TestStoppedDaemonLeavesNoBytesInAnOpenFile(t *testing.T) {
	c := newCaller(t)
	c.Mount()
	path := c.put(newArtifact()).Path
	file, err := os.Open(path)
	rig.Check(t, err)
	defer file.Close()
	c.Read(path)
	c.Must("stop")
	content, _ := io.ReadAll(file)
	equal(t, "what is left", string(content), "")
}

func TestUploadOfAnErasedLogLeavesNothing(t *testing.T) {
	c := newCaller(t)
	const upload = `{"run":{"id":"upload01","subject":"ann","started":"2026-01-01T00:00:00Z"},"log":{"name":"stdout_upload01.txt","end":{}}}`
	for _, status := range []int{200, 410} {
		reply := c.HTTP("POST", api.UploadPath, "private", "Authorization", "Bearer "+c.token, api.UploadHeader, base64.StdEncoding.EncodeToString([]byte(upload)))
		equal(t, reply.Body, reply.Status, status)
		erasedLogs(c.Box, "ann")
		equal(t, "files", c.Shell("find "+c.Data.LogRoot()+" -name 'stdout_*'").Stdout, "")
	}
}

func TestErasureReachesAFolderThatWasAwayAtStart(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	spillSequence(t, b, "--spill-dir", "late")
	gone := spillSequence(t, b, "--spill-dir", "stays")
	b.Must("log", "list")
	b.Shell("spillway stop; mv late away; rm " + gone)
	rig.Eventually(t, "the deleted one is forgotten", func() bool { return len(rig.JSON[api.LogList](b, "log list").Logs) == 1 })
	b.Shell("mv away late")
	equal(t, "erased", erasedLogs(b, "local"), 1)
	equal(t, "files", b.Shell("ls late").Stdout, "")
}

func TestErasureReachesASandboxsOwnFolders(t *testing.T) {
	t.Parallel()
	b := rig.NewAs(t, syscall.Credential{Uid: rig.Nobody, Gid: rig.Nobody})
	b.Serve()
	b.Shell("mkdir own; chmod 500 " + b.Data.Logs("default").Path(".pending"))
	sandbox := b.With("TMPDIR=" + b.Path("work", "own"))
	spillSequence(t, sandbox)
	spillSequence(t, sandbox, "--spill-dir", "chosen")
	equal(t, "erased", erasedLogs(b, "local"), 2)
	equal(t, "files", b.Shell("find . -type f ! -name .order").Stdout, "")
}

func TestErasureEndsTheSavingOfBothStreams(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	out := b.Run("run", "-c", "echo earlier >&2; seq 9000; until spillway log list | grep -q running; do sleep .02; done; spillway erase --subject local; seq 9000 >&2")
	holds(t, out.Stdout, "not saved: the log was erased")
	holds(t, out.Stderr, "not saved: the log was erased")
	equal(t, "logs", len(b.Data.Logs("default").Names()), 0)
}

func TestErasureReachesAGuestsBackgroundOutput(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	guest := b.With("SPILLWAY_TOKEN=" + rig.JSON[api.Issued](b, "credential issue").Token)
	b.Mount()
	later := rig.JSON[api.Result](guest, "run", "-c", "(until [ -e go ]; do sleep .02; done; echo late) &").BackgroundArtifact
	b.Shell("touch go")
	rig.Eventually(t, "it has ended", func() bool { return len(b.Processes()) == 1 })
	equal(t, "the pointer", b.Read(later), "late\n")
	equal(t, "erased", erasedLogs(b, "local"), 1)
	_, err := os.ReadFile(later)
	equal(t, "the pointer is dead", errors.Is(err, os.ErrNotExist), true)
}

func TestSideRecordCannotLeadToAnotherProjectsLog(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Must("project", "create", "other")
	theirs := spillSequence(t, b, "--project", "other")
	dir, name, _ := strings.Cut(theirs, "/stdout_")
	record := `{"subject":"local","started":"` + time.Now().Format(time.RFC3339) + `","dir":"` + dir + `"}`
	rig.Check(t, os.WriteFile(b.Data.Logs("default").Path(".pending/stdout_"+name+".json"), []byte(record), 0o600))
	equal(t, "erased", erasedLogs(b, "local"), 0)
	equal(t, "their log", b.Read(theirs), sequence(9000))
}

// A power cut can keep a log's bytes and lose those of its side record.
func TestErasureTakesALogWhoseSideRecordIsEmpty(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	file := rig.JSON[api.Result](b.With("SPILLWAY_NO_AUTOSTART=1"), "run", "--subject", "ann", "--", "seq", "9000").StdoutArtifact
	b.Shell("truncate -s 0 " + b.Data.Logs("default").Path(".pending") + "/*")
	equal(t, "clean", rig.JSON[api.ErasureReply](b, "erase", "--subject", "ann").Clean, true)
	equal(t, "the file is gone", b.Shell("test -e "+file).Status, 1)
}

// The daemon reads the start of a body, and may wait for memory, before it begins the capture.
func TestErasureCoversASpillThatHasHardlyBegun(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve()
	conn, body := b.Dial(), sequence(9000)
	fmt.Fprintf(conn, "POST /v1/spills?data_subject_id=ann HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", b.Token(), len(body))
	replies := bufio.NewReader(conn)
	next := func() int {
		reply, err := http.ReadResponse(replies, nil)
		rig.Check(t, err)
		defer reply.Body.Close()
		return reply.StatusCode
	}
	equal(t, "the first reply", next(), http.StatusContinue)
	b.Must("erase", "--subject", "ann")
	fmt.Fprint(conn, body)
	equal(t, "the last reply", next(), http.StatusOK)
	equal(t, "logs", len(b.Data.Logs("default").Names()), 0)
}

func TestLogInADropFolderCanBeDeleted(t *testing.T) {
	t.Parallel()
	b := rig.NewAs(t, syscall.Credential{Uid: rig.Nobody, Gid: rig.Nobody})
	b.Succeed("mkdir", "-m", "300", "drop")
	b.Must("run", "--spill-dir", "drop", "--", "seq", "20000")
	b.Must("log", "delete", "last")
	left, err := os.ReadDir(b.Work + "/drop")
	rig.Check(t, err)
	equal(t, "the files left", len(left), 0)
}
