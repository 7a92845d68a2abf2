package runs

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"spillway/daemon/api"
	"spillway/daemon/home"
	"spillway/spill/control"
	"spillway/store"
)

const (
	// killWait covers the supervisor's grace, and its last writes.
	killWait = 10.0
	// quietWait is the most seconds to wait for a job to go quiet, and untilWait for a match, unless the caller says.
	quietWait = 5.0
	untilWait = 30.0
)

// Caller is whoever asks about a job.
type Caller struct {
	store.Actor
	// UID is that of its process.
	UID int
	// MayWrite is false for a reader whose look must not move the place from which its session's next look starts.
	MayWrite bool
	// LacksExec is nil if it may act as the daemon's user, and otherwise says why not.
	LacksExec error
	// Interrupted returns an error once nobody is to get the reply. Stopping is closed when the daemon stops, which is one reason.
	Interrupted func() error
	Stopping    <-chan struct{}
	// Reserve, if set, waits for the memory with which to make a reply of some size.
	Reserve func(size int) error
}

// ask puts a request to a live job's supervisor.
func (x *Index) ask(j job, request control.Request) (control.Response, error) {
	if j.guest != nil {
		return j.guest.Ask(request)
	}
	conn, err := j.folder.DialJob(j.id)
	if err != nil {
		return control.Response{}, err
	}
	token, _ := home.ReadToken(x.Home.TokenFile()) // without it, the supervisor has none to ask for
	supervisor := control.NewClient(conn, j.id, token)
	defer supervisor.Close()
	return supervisor.Ask(request)
}

// order is ask for a request that must succeed. Its errors are for the caller.
func (x *Index) order(j job, request control.Request) (control.Response, error) {
	if j.over() {
		return control.Response{}, api.Conflict.Errorf("job %[1]s has ended: `spillway job wait %[1]s` gives its status and its last output", j.id)
	}
	if j.inBackground() && request.Signal == 0 {
		return control.Response{}, api.Conflict.Errorf("the command of job %s has ended, and what it left in the background has no input or screen", j.id)
	}
	response, err := x.ask(j, request)
	if refusal, ok := errors.AsType[control.Refusal](err); ok {
		return response, api.Conflict.Errorf("%.500s", string(refusal))
	} else if err != nil {
		return response, api.Conflict.Errorf("the supervisor of job %s does not answer. In a sandbox that forbids sockets, a job can only be waited for and killed", j.id)
	}
	return response, nil
}

// findToControl finds a job for a caller that wants to act on its processes. That takes the exec right, unless they are a guest's
// own. A guest's processes take input and signals only from their own user, but whoever has that right may stop them.
func (x *Index) findToControl(c Caller, name api.JobName, onlyToStop bool) (job, error) {
	j, err := x.reachJob(c, name)
	switch {
	case j.run != nil && j.run.Run.Uploaded && (err != nil || j.over()):
		return j, err
	case j.guest != nil && j.guest.uid == c.UID && j.guest.credential == c.Principal:
		return j, nil
	case c.LacksExec != nil:
		return j, c.LacksExec
	case j.guest != nil && j.guest.uid != c.UID && !onlyToStop:
		return j, api.Forbidden.Errorf("job %s runs as another user, who alone may send to it or signal it", j.id)
	}
	return j, err
}

// KillJob stops a job and every process of it, and reports on it as WaitJob does.
func (x *Index) KillJob(ctx context.Context, c Caller, ref api.JobRef) (api.Result, error) {
	j, err := x.findToControl(c, ref.JobName, true)
	if err != nil {
		return api.Result{}, err
	}
	w, err := x.newWait(c, j, api.JobWait{JobRef: ref}, killWait)
	if err != nil {
		return api.Result{}, err
	}
	if j.guest != nil {
		_, _ = j.guest.Ask(control.Request{Stop: true}) // the reply says if it runs on
	} else if !j.over() {
		j.folder.StopJob(j.id)
	}
	w.forAllProcesses = true
	return w.finish(ctx)
}

// SendToJob writes to a job's input, and reports on what that brought.
func (x *Index) SendToJob(ctx context.Context, c Caller, in api.JobSend) (api.Result, error) {
	input := control.Input{Text: []byte(in.Text), Keys: in.Keys, EOF: in.EOF}
	if onlyEOF := in.Text == "" && in.EOF; !in.NoNewline && len(in.Keys) == 0 && !onlyEOF && !strings.HasSuffix(in.Text, "\n") {
		input.Text = append(input.Text, '\n')
	}
	return x.orderAndWait(ctx, c, in.JobWait, control.Request{Send: &input})
}

// SignalJob signals a job, and reports on what that brought.
func (x *Index) SignalJob(ctx context.Context, c Caller, in api.JobSignal) (api.Result, error) {
	sig := unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(in.Signal), "SIG"))
	const lastSignal = 64
	if n, err := strconv.Atoi(in.Signal); err == nil && 0 < n && n <= lastSignal {
		sig = syscall.Signal(n)
	}
	if sig == 0 {
		return api.Result{}, api.InvalidBody.Errorf("there is no signal %.40q: give a name such as INT or HUP, or a number", in.Signal)
	}
	return x.orderAndWait(ctx, c, in.JobWait, control.Request{Signal: sig})
}

func (x *Index) orderAndWait(ctx context.Context, c Caller, in api.JobWait, request control.Request) (api.Result, error) {
	j, err := x.findToControl(c, in.JobName, false)
	if err != nil {
		return api.Result{}, err
	}
	longest := quietWait
	if in.Until != "" {
		longest = untilWait
	}
	w, err := x.newWait(c, j, in, longest)
	if err != nil {
		return api.Result{}, err
	}
	// Only what comes from now on is the job's answer: an earlier prompt that nobody has read must not match.
	w.watched, w.forQuiet = w.end, in.Until == ""
	if _, err := x.order(j, request); err != nil {
		return api.Result{}, err
	}
	// A client may repeat a request that the daemon's restart has cut off, which this one must not be.
	result, err := w.finish(ctx)
	if errors.Is(err, api.Unavailable) || errors.Is(err, api.RateLimited) {
		err = api.Conflict.Errorf("it was sent, but the answer was cut off: get that with `spillway job wait %s --wait 0`", j.id)
	}
	return result, err
}

// JobScreen returns what a job's terminal shows.
func (x *Index) JobScreen(c Caller, name api.JobName) (api.JobScreen, error) {
	j, err := x.reachJob(c, name)
	if err != nil {
		return api.JobScreen{}, err
	}
	told, err := x.order(j, control.Request{Screen: true})
	if told.Screen == nil {
		return api.JobScreen{ID: j.id}, err
	}
	return api.JobScreen{ID: j.id, Screen: *told.Screen}, nil
}
