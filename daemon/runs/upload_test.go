package runs

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"spillway/daemon/api"
	"spillway/spill/history"
	"spillway/spill/logdir"
)

func newUpload(id string) api.Upload {
	return api.Upload{
		Run: history.Run{ID: id, Order: time.Now().UnixNano(), Subject: "ann", Command: "make", Started: time.Now()},
		Log: &logdir.Log{Name: logdir.Name(logdir.Stdout, id), End: &logdir.LogEnd{Time: time.Now()}},
	}
}

func TestUploadThatIsCutAndRetriedIsWhole(t *testing.T) {
	t.Parallel()
	f, upload := newFixture(t), newUpload("guest001")
	before, _ := os.ReadDir(string(f.own))
	_, err := f.Upload(owner, upload, io.MultiReader(strings.NewReader("the fi"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	after, _ := os.ReadDir(string(f.own))
	equal(t, "the cut one", [3]any{errors.Is(err, io.ErrUnexpectedEOF), len(after), len(f.history())}, [3]any{true, len(before), 0})
	for _, text := range []string{"the first\n", "a repeat changes nothing\n"} {
		_, err = f.Upload(owner, upload, strings.NewReader(text))
		check(t, err)
		reply, err := f.ReadLog(owner, api.Read{LogRef: api.LogRef{Log: "guest001"}})
		check(t, err)
		equal(t, "the log", reply.Text, "the first\n")
	}
}

func TestUploadCannotTakeOverAnotherRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	w := f.start(f.own, history.Run{Command: "the owner's"})
	defer w.Close()
	check(t, f.Scan())
	_, err := f.Upload(owner, newUpload(w.run.ID), strings.NewReader("forged"))
	equal(t, "refused", [2]any{errors.Is(err, api.Conflict), len(f.own.Names())}, [2]any{true, 0})
}

func TestUploadWaitsOnlyForItsOwnRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	unlock := f.uploading.lock(owner.Project, "guest001")
	repeated := make(chan error, 1)
	go func() {
		_, err := f.Upload(owner, newUpload("guest001"), strings.NewReader("output"))
		repeated <- err
	}()
	_, err := f.Upload(owner, newUpload("guest002"), strings.NewReader("output"))
	check(t, err)
	check(t, f.Reconcile())
	equal(t, "runs while one is held", len(f.history()), 1)
	unlock()
	check(t, <-repeated)
	equal(t, "runs afterwards", len(f.history()), 2)
}

func TestRunOfASilentGuestEnds(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, err := f.Upload(owner, newUpload("guest001"), strings.NewReader("output"))
	check(t, err)
	for _, silence := range []time.Duration{0, guestSilence + time.Minute} {
		f.skew.Store(int64(silence))
		check(t, f.Reconcile())
		equal(t, "running after "+silence.String(), f.history()[0].Running, silence == 0)
	}
}

func TestGuestsRunIsNewestAfterTheClockSteppedBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.skew.Store(int64(time.Hour))
	f.start(f.own, history.Run{Command: "the owner's"}).exit(0)
	f.skew.Store(0)
	_, err := f.Upload(owner, newUpload("guest001"), strings.NewReader("output"))
	check(t, err)
	equal(t, "the newest", f.history()[0].ID, "guest001")
}
