package spill

import (
	"errors"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"spillway/spill/control"
	"spillway/spill/logdir"
)

// job answers for a run whose processes have outlived its reply. It waits on its files, and so costs nothing while nobody asks.
type job struct {
	recorder *recorder
	files    *logdir.JobFiles
	// stopAsked is closed once someone has asked the job to stop.
	stopAsked chan struct{}
	askToStop func()
	detach    func()

	mu sync.Mutex
	jobParts
}

// jobParts is what a job's requests act on. It changes when the command ends and leaves processes behind.
type jobParts struct {
	streams []*stream
	signal  func(syscall.Signal)
	// input and screen are nil unless the command was given them.
	input  *commandInput
	screen *screen
}

// startJob records the run as a job and answers for it, until close. It returns nil if it cannot, and nobody could then follow or stop the job.
func startJob(r *recorder, host JobHost, parts jobParts) *job {
	if !r.becomeJob() {
		return nil
	}
	files, err := r.side.Key.Folder.CreateJobFiles(r.run.ID)
	if err != nil {
		return nil
	}
	j := &job{recorder: r, files: files, stopAsked: make(chan struct{}), jobParts: parts}
	j.askToStop = sync.OnceFunc(func() { close(j.stopAsked) })
	go func() {
		if _, err := files.Stop.Read(make([]byte, 1)); err == nil {
			j.askToStop()
		}
	}()
	if files.Control != nil {
		go j.accept(r.run.ID, host)
	}
	// A connection that we have made ourselves needs no signatures.
	id := r.run.ID
	j.detach = host.Attach(r.run, func(conn io.ReadWriteCloser) { control.Serve(conn, id, func() string { return "" }, j.answer) })
	return j
}

func (j *job) accept(id string, host JobHost) {
	for {
		conn, err := j.files.Control.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // as when we are out of descriptors
			time.Sleep(time.Second)
			continue
		}
		go control.Serve(conn, id, host.Token, j.answer)
	}
}

// stopped is stopAsked, for a job that may be nil.
func (j *job) stopped() <-chan struct{} {
	if j == nil {
		return nil
	}
	return j.stopAsked
}

func (j *job) change(fn func(*jobParts)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	fn(&j.jobParts)
}

// close comes after the run's end has been recorded, so whoever finds the job gone finds that.
func (j *job) close() {
	if j != nil {
		j.detach()
		j.files.Close()
	}
}

func (j *job) answer(request control.Request) (response control.Response, err error) {
	j.mu.Lock()
	parts := j.jobParts
	j.mu.Unlock()
	switch {
	case request.Stop:
		j.askToStop()
	case request.Signal != 0:
		parts.signal(request.Signal)
	case request.Erase:
		err = j.recorder.shred()
	case j.recorder.side.Erased():
		err = errors.New("the job's subject was erased, so it can only be signalled or killed")
	case request.Look != nil:
		response.Outputs = map[string]control.Output{}
		for _, s := range parts.streams {
			if output, saved := s.look(request.Look.From[s.name], request.Look.Peek); saved {
				response.Outputs[s.name] = output
			}
		}
	case request.Read != nil:
		response.Bytes, err = readLog(parts.streams, *request.Read)
	case request.Send != nil:
		err = parts.input.send(*request.Send, parts.signal)
	case request.Screen:
		response.Screen, err = parts.screen.show()
	}
	return response, err
}

// look returns the state of a stream, if that has a log.
func (s *stream) look(from int64, peek bool) (output control.Output, saved bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	log := s.log()
	if log == nil {
		return output, false
	}
	s.saving.toLog.wait()
	output = control.Output{Shown: log.Shown, Path: log.Path(), HasMasks: log.HasMasks}
	output.Saved, output.Unsaved, output.End = log.Unsaved(from)
	if why := log.Stalled(); why != nil {
		output.Stalled = why.Error()
	}
	// With two sources it is not known yet where in the log the held bytes will lie, so End cannot pass them.
	// They then go only with other news, or every look would repeat them.
	peek = peek && (s.sources == 1 || from < output.End)
	for i := 0; peek && i < len(s.saving.maskers); i++ {
		held := s.saving.maskers[i].Peek()
		output.Unsaved = append(output.Unsaved, held[max(0, min(from-output.End, int64(len(held)))):]...)
		if s.sources == 1 {
			output.End += int64(len(held))
		}
	}
	return output, true
}

func readLog(streams []*stream, read control.Read) ([]byte, error) {
	for _, s := range streams {
		s.mu.Lock()
		log := s.log()
		s.mu.Unlock()
		if s.name != read.Stream || log == nil {
			continue
		}
		file, err := log.Folder.Open(log.Name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return io.ReadAll(io.NewSectionReader(file, read.Offset, int64(min(read.Size, control.MaxRead))))
	}
	return nil, errors.New("the job has no such log")
}
