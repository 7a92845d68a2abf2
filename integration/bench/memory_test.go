package bench

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/integration/rig"
)

const (
	defaultBudget = 10_000
	largestBudget = 16 << 20
)

// compareMemory measures a peak at the default budget and at the largest, and reports both.
func compareMemory(b *testing.B, peakMiB func(budget int) float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(peakMiB(defaultBudget), "baseline-MiB")
	b.ReportMetric(peakMiB(largestBudget), "peak-MiB")
}

// numbered repeats a format, with its one number counting up.
func numbered(format string) (text []byte) {
	for n := 0; len(text) < 1<<20; n++ {
		text = fmt.Appendf(text, format, n)
	}
	return text
}

// BenchmarkLargestBudget is the peak memory of one `run`, against the same at the default budget.
func BenchmarkLargestBudget(b *testing.B) {
	// A preview takes cat for a read, which is cheaper to make, and dd for any other command.
	const farOver, justUnder = "dd if=input bs=1M status=none", "dd if=input bs=16770000 count=1 status=none"
	const mostKept = "dd if=input bs=1M count=20 status=none; exit 1" // with no gap
	logs, binary := sampleLogs(b), make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(binary)
	measure := func(name string, text []byte, lines []string, flags ...string) {
		b.Run(name, func(b *testing.B) {
			box := rig.New(b).With("SPILLWAY_NO_AUTOSTART=1")
			repeat(box, "input", text, 3*largestBudget*int64(*scale))
			compareMemory(b, func(budget int) (peak float64) {
				for _, line := range lines {
					peak = max(peak, peakOfRun(box, line, append(flags, "--max-output-size", strconv.Itoa(budget))))
				}
				return peak
			})
		})
	}
	everyWay := []string{farOver, farOver + "; exit 1", mostKept, justUnder}
	onBoth := func(line string) string { return line + " >&2 & " + line + "; wait" }
	bothStreams := []string{onBoth(farOver), onBoth(farOver) + "; exit 1", onBoth(justUnder)}
	measureKind := func(name string, text []byte) {
		measure(name, text, everyWay)
		measure(name+"-both-streams", text, bothStreams)
	}
	measureKind("logs", logs)
	measureKind("seq", numbered("%d\n"))
	measureKind("yes", []byte("y\n"))
	measureKind("one-line", []byte("x"))
	measureKind("binary", binary)
	// A long line, which has a row to itself, makes the preview decode them all.
	measureKind("json-lines", append(fmt.Appendf(nil, `{"Output":"%05000d"}`+"\n", 0), numbered(`{"level":"info","message":"request %d was handled in good time"}`+"\n")...))
	measureKind("all-escapes", []byte("\x1b[31m\x1b[2K\r"))
	measureKind("all-errors", numbered("main.c:%d:1: error: expected ';' before 'return'\n"))
	measure("logs-json", logs, everyWay, "--json")
	measure("logs-wait", logs, everyWay, "--wait", "10m")
}

// peakOfRun returns the peak of `spillway run` or, if that is higher, of the supervisor that it starts.
func peakOfRun(box *rig.Box, line string, flags []string) float64 {
	_ = os.Remove(box.Path("work", "supervisor"))
	cmd := box.Command(append(append([]string{"run"}, flags...), "--", "sh", "-c", "echo $PPID >supervisor; "+line)...)
	reply, err := cmd.StdoutPipe()
	rig.Check(box.T, err)
	rig.Check(box.T, cmd.Start())
	var supervisor int
	rig.Eventually(box.T, "the command starts", func() bool {
		text, _ := os.ReadFile(box.Path("work", "supervisor"))
		_, err := fmt.Sscanln(string(text), &supervisor)
		return err == nil
	})
	// A process's figure goes with it, so it is read as often as can be, and after each piece of the reply.
	var ofSupervisor, ofRun float64
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for mib := memoryMiB(supervisor, "VmHWM"); mib > 0; mib = memoryMiB(supervisor, "VmHWM") {
			ofSupervisor = mib
			time.Sleep(2 * time.Millisecond)
		}
	})
	for err == nil {
		_, err = io.CopyN(io.Discard, reply, 256<<10)
		ofRun = max(ofRun, memoryMiB(cmd.Process.Pid, "VmHWM"))
	}
	_ = cmd.Wait() // some lines fail
	watcher.Wait()
	return max(ofSupervisor, ofRun)
}

// BenchmarkLargeRequests is the daemon's peak memory under many requests at once, against as many at the default budget.
func BenchmarkLargeRequests(b *testing.B) {
	logs := sampleLogs(b)
	output := bytes.Repeat(logs, 1+2*largestBudget/len(logs))[:2*largestBudget]
	spill := func(_ *rig.Box, c *client.Client, budget int) error {
		_, err := c.Spill(b.Context(), bytes.NewReader(output), url.Values{"max_output_size": {strconv.Itoa(budget)}})
		return err
	}
	var turn atomic.Int64
	mixed := func(box *rig.Box, c *client.Client, budget int) error {
		return spill(box, c, min(budget, []int{budget, 1 << 20, 200 << 10}[turn.Add(1)%3]))
	}
	everySize := func(box *rig.Box, c *client.Client, budget int) error {
		return spill(box, c, min(budget, []int{budget, 1 << 20, 128 << 10}[turn.Add(1)%3]))
	}
	read := func(_ *rig.Box, c *client.Client, budget int) error {
		_, err := client.Call(b.Context(), c, api.ReadLog, api.Read{LogRef: api.LogRef{Log: api.LastLog}, MaxOutputSize: budget})
		return err
	}
	run := func(box *rig.Box, c *client.Client, budget int) error {
		_, err := client.Call(b.Context(), c, api.Exec, api.Command{Command: "head -c 16000000 output", Cwd: box.Path("work"), Timeout: 600, MaxOutputSize: budget})
		return err
	}
	for _, load := range []struct {
		name             string
		tokens, requests int
		request          func(*rig.Box, *client.Client, int) error
	}{
		{"10-spills-1-token", 1, 10, spill},
		{"10-spills-5-tokens", 5, 10, spill},
		{"500-spills-5-tokens", 5, 500, spill},
		{"60-mixed-spills-5-tokens", 5, 60, mixed},
		{"500-spills-of-every-size-5-tokens", 5, 500, everySize},
		{"10-reads-5-tokens", 5, 10, read},
		{"10-commands-5-tokens", 5, 10, run},
	} {
		b.Run(load.name, func(b *testing.B) {
			compareMemory(b, func(budget int) float64 {
				box := rig.New(b)
				daemon := box.Serve()
				defer box.Must("stop")
				box.Must("run", "--", "cat", repeat(box, "output", output, int64(len(output))))
				clients, requests := agents(box, load.tokens), load.requests
				if budget == defaultBudget { // they would fill the disk
					requests = min(requests, 10)
				}
				var refused atomic.Int64
				var all sync.WaitGroup
				for i := range requests {
					all.Go(func() {
						if err := load.request(box, clients[i%len(clients)], budget); errors.Is(err, api.RateLimited) {
							refused.Add(1)
						} else if err != nil {
							b.Error(err)
						}
					})
				}
				all.Wait()
				b.ReportMetric(float64(refused.Load()), "refused")
				return memoryMiB(daemon.Process.Pid, "VmHWM")
			})
		})
	}
}

// BenchmarkOpenSpills is the daemon's peak memory while five tokens hold 500 chunked spills open, at the default budget.
func BenchmarkOpenSpills(b *testing.B) {
	const tokens, spills = 5, 500
	logs := sampleLogs(b)
	output := bytes.Repeat(logs, 1+2<<20/len(logs))
	// The last is more than a preview keeps.
	for _, size := range []int{1000, 2 << 20} {
		b.Run(fmt.Sprintf("after-%d-bytes", size), func(b *testing.B) {
			box := rig.New(b)
			daemon := box.Serve()
			clients := agents(box, tokens)
			var refused atomic.Int64
			var sent, answered sync.WaitGroup
			var senders []io.Closer
			for i := range spills {
				body, sender := io.Pipe()
				senders = append(senders, sender)
				sent.Go(func() { _, _ = sender.Write(output[:size]) }) // a refusal ends it
				answered.Go(func() {
					defer body.Close()
					if _, err := clients[i%tokens].Spill(b.Context(), body, nil); errors.Is(err, api.RateLimited) {
						refused.Add(1)
					} else if err != nil {
						b.Error(err)
					}
				})
			}
			sent.Wait()
			time.Sleep(time.Second) // for the daemon to read what the sockets hold
			for _, sender := range senders {
				sender.Close()
			}
			answered.Wait()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(refused.Load()), "refused")
			b.ReportMetric(memoryMiB(daemon.Process.Pid, "VmHWM"), "peak-MiB")
		})
	}
}

// agents returns clients that each have a token of their own.
func agents(box *rig.Box, count int) (clients []*client.Client) {
	for range count {
		issued := rig.Call(box, box.Client(), api.IssueCredential, api.Grant{Access: "agent", Exec: true})
		clients = append(clients, box.ClientWith(client.Config{Token: issued.Token}))
	}
	return clients
}

// BenchmarkSpillAmongLogs has no daemon, and is against a spill among no logs. Each
// turn is the mean of 100 spills, so that it has its share of the rare ones that list the folder.
func BenchmarkSpillAmongLogs(b *testing.B) {
	const spills = 100
	empty, full := rig.New(b).With("SPILLWAY_NO_AUTOSTART=1"), rig.New(b).With("SPILLWAY_NO_AUTOSTART=1")
	spill := func(box *rig.Box) time.Duration {
		return running(b, func() *exec.Cmd { return box.Command("run", "--", "seq", "10000") })()
	}
	spill(full)
	for n := range 20_000 * *scale {
		id := fmt.Appendf(nil, "%08d", n)
		for i := range id {
			id[i] += 'a' - '0' // an id has no 0, 1, 8 or 9
		}
		rig.Check(b, os.WriteFile(full.Data.Logs("default").Path("stdout_"+string(id)+".txt"), []byte("output\n"), 0o600))
	}
	compare(b, 3, func() (total time.Duration) {
		for range spills {
			total += spill(empty)
			logs := empty.Data.Logs("default")
			for _, key := range logs.Pending() {
				side, err := key.Read()
				rig.Check(b, errors.Join(err, side.Remove()))
			}
			for _, name := range logs.Names() {
				rig.Check(b, logs.Remove(name, false))
			}
		}
		return total / spills
	}, func() (total time.Duration) {
		for range spills {
			total += spill(full)
		}
		return total / spills
	})
	if logs := len(full.Data.Logs("default").Names()); logs < 20_000 {
		b.Errorf("the folder has only %d logs", logs)
	}
}
