package daemon

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"spillway/daemon/api"
	"spillway/spill"
	"spillway/store"
)

func callOf(credential uuid.UUID, body io.Reader) *call {
	c := newCall(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", body))
	c.credential, c.authenticated = store.Credential{ID: credential}, func() bool { return true }
	return c
}

// withStalledSpill runs a test on a fake clock, while a credential has one spill at the largest budget that never ends.
func withStalledSpill(t *testing.T, test func(t *testing.T, d *daemon, stalled *call)) {
	synctest.Test(t, func(t *testing.T) {
		d, stalled := &daemon{gate: newGate()}, callOf(uuid.New(), nil)
		if err := d.reserveToMake(stalled, spill.MaxBudget); err != nil {
			t.Fatal(err)
		}
		test(t, d, stalled)
	})
}

func TestBacklogOfLargeRequestsDelaysOnlyItself(t *testing.T) {
	withStalledSpill(t, func(t *testing.T, d *daemon, stalled *call) {
		const refusedAtOnce = 5
		busy, began, outcomes := stalled.credential.ID, time.Now(), make(chan error, maxWaiting+refusedAtOnce)
		for range cap(outcomes) {
			go func() { outcomes <- d.reserveToMake(callOf(busy, nil), spill.MaxBudget) }()
		}
		synctest.Wait()
		if len(outcomes) != refusedAtOnce {
			t.Errorf("%d requests did not wait, want %d", len(outcomes), refusedAtOnce)
		}
		err := errors.Join(
			d.reserveToMake(callOf(busy, nil), spill.DefaultBudget),
			d.reserveToMake(callOf(busy, nil), mediumReply),
			d.reserveToMake(callOf(uuid.New(), nil), spill.MaxBudget))
		if err != nil || time.Since(began) > 0 {
			t.Errorf("smaller requests, and another credential's, took %v: %v", time.Since(began), err)
		}
		for range cap(outcomes) {
			if err := <-outcomes; !errors.Is(err, api.RateLimited) {
				t.Fatalf("a request in the backlog got %v", err)
			}
		}
		if err := d.reserveToRelay(callOf(busy, nil), 2*spill.MaxBudget); err != nil || time.Since(began) != memoryWait {
			t.Errorf("after %v, a command's reply got %v", time.Since(began), err)
		}
	})
}

func TestCredentialsShareOnePoolInTurns(t *testing.T) {
	withStalledSpill(t, func(t *testing.T, d *daemon, stalled *call) {
		if err := d.reserveToMake(callOf(uuid.New(), nil), spill.MaxBudget); err != nil {
			t.Fatal(err)
		}
		served, third := make(chan uuid.UUID, 2), uuid.New()
		for _, credential := range []uuid.UUID{stalled.credential.ID, third} {
			go func() {
				if d.reserveToMake(callOf(credential, nil), spill.MaxBudget) == nil {
					served <- credential
				}
			}()
			if synctest.Wait(); len(served) > 0 {
				t.Fatal("three of the largest requests hold memory at once")
			}
		}
		stalled.release()
		if time.Sleep(2 * memoryWait); len(served) != 1 || <-served != third {
			t.Error("the memory did not go to the credential that had none")
		}
	})
}

func TestWaitForMemoryEndsWithItsCaller(t *testing.T) {
	withStalledSpill(t, func(t *testing.T, d *daemon, stalled *call) {
		c, began := callOf(stalled.credential.ID, nil), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		c.request = c.request.WithContext(ctx)
		if err := d.reserveToMake(c, spill.MaxBudget); err == nil || time.Since(began) != time.Second {
			t.Errorf("after %v it got %v", time.Since(began), err)
		}
	})
}

func TestBurstOfSmallSpillsTakesTurnsAndIsNeverRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, busy, body := &daemon{gate: newGate()}, uuid.New(), strings.Repeat("x", 1<<20)
		waitOf := func(credential uuid.UUID, length int64) time.Duration {
			c, began := callOf(credential, strings.NewReader(body)), time.Now()
			c.request.ContentLength = length
			if _, err := d.reserveForOutput(c, spill.DefaultBudget); err != nil {
				t.Fatal(err)
			}
			return time.Since(began)
		}
		for i := range 31 {
			if waitOf(busy, 1<<20) > 0 {
				t.Fatalf("spill %d waits", i)
			}
		}
		if waited := waitOf(busy, 1<<20); waited != memoryWait {
			t.Errorf("the spill beyond the share waits for %v", waited)
		}
		if waitOf(busy, -1)+waitOf(busy, 100)+waitOf(uuid.New(), 1<<20) > 0 {
			t.Error("a live stream, a short body or another credential waits")
		}
	})
}

func TestShortOutputHoldsNoMemoryWhateverItsBudget(t *testing.T) {
	long := strings.Repeat("x", 2*smallReply)
	for name, c := range map[string]struct {
		text            string
		chunked, toHold bool
	}{
		"short":          {text: long[:16<<10]},
		"short, chunked": {text: "x", chunked: true},
		"long":           {text: long, toHold: true},
		"long, chunked":  {text: long, chunked: true, toHold: true},
	} {
		d, spiller := &daemon{gate: newGate()}, callOf(uuid.New(), strings.NewReader(c.text))
		if c.chunked {
			spiller.request.ContentLength = -1
		}
		output, err := d.reserveForOutput(spiller, spill.MaxBudget)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := io.ReadAll(output); string(got) != c.text || (spiller.releaseMemory != nil) != c.toHold {
			t.Errorf("%s: read %d bytes of %d; holds memory: %v", name, len(got), len(c.text), spiller.releaseMemory != nil)
		}
	}
}
