package spill

import (
	"io"
	"os"
	"sync"
	"syscall"

	"spillway/spill/logdir"
	"spillway/spill/mask"
)

// Capture treats a stream as the output of a command whose status is unknown, unless out.Of has it.
// If reading fails, what was read is still kept and returned.
func Capture(from io.Reader, out Output, cwd string, host Host) (Spilled, error) {
	s := &stream{origin: newOrigin(out, host, out.Of.Command, cwd), name: logdir.Stdout}
	err := copyStream(s, from)
	text, pointer := s.finish(logdir.End{ExitCode: out.Of.ExitCode}, Done, nil)
	return Spilled{Preview: text, Artifact: pointer, Bytes: s.bytes, Lines: s.lineCount()}, err
}

// Drain copies the pipes that background processes hold into one log, until the
// last closes. It first calls ready with the log's path, or "" if there is none.
func Drain(pipes []*os.File, spec Spec, host Host, ready func(pointer string)) {
	cwd, _ := syscall.Getwd()
	o := newOrigin(spec.Output, host, spec.label(), cwd)
	log, _ := o.createLog(logdir.Later, io.Discard)
	shared := &lockedWriter{to: io.Discard}
	if log == nil {
		ready("")
	} else {
		shared.to = log
		pointer, _ := host.Announce(log, Live)
		ready(pointer)
	}
	// Holding a directory would keep its disk from being unmounted for as long as a server runs.
	_ = os.Chdir("/")

	// Each pipe has its own masker, so that the other cannot split a secret.
	var maskers []*mask.Writer
	var copying sync.WaitGroup
	for _, pipe := range pipes {
		var to io.Writer = shared
		if !o.NoRedact {
			maskers = append(maskers, mask.NewWriter(shared, o.environ()))
			to = maskers[len(maskers)-1]
		}
		copying.Go(func() { _ = copyStream(to, pipe) })
	}
	copying.Wait()
	var end logdir.End
	for _, masker := range maskers {
		_ = masker.Close()
		end.Masked += masker.Count()
	}
	if log != nil {
		log.Close(end)
		_, _ = host.Announce(log, DoneUnseen)
	}
}

type lockedWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(p)
}
