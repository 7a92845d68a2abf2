package rig

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/daemon/home"
)

// Serve starts a daemon in the foreground, logging to serve.log in the box, and returns once it answers.
func (b *Box) Serve(args ...string) *exec.Cmd {
	b.T.Helper()
	return b.serve(b.Command(append([]string{"serve"}, args...)...))
}

// ServeWithoutRaceDetector is Serve for a test of the daemon's memory, which the detector's own would swamp.
func (b *Box) ServeWithoutRaceDetector() {
	b.T.Helper()
	binary := Binary()
	if Race() {
		binary = b.Path("spillway")
		Check(b.T, build(binary, false))
	}
	b.serve(b.Program(binary, "serve"))
}

func (b *Box) serve(cmd *exec.Cmd) *exec.Cmd {
	b.T.Helper()
	return b.serveWith(cmd, (*exec.Cmd).Start)
}

func (b *Box) serveWith(cmd *exec.Cmd, start func(*exec.Cmd) error) *exec.Cmd {
	b.T.Helper()
	log, err := os.OpenFile(b.Path("serve.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	Check(b.T, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	Check(b.T, start(cmd))
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	Eventually(b.T, "the daemon answers", func() bool {
		if len(exited) > 0 {
			b.T.Fatalf("the daemon exited: %s", b.Read(log.Name()))
		}
		return b.Run("status").Status == 0
	})
	return cmd
}

// Status asks the running daemon.
func (b *Box) Status() api.Status {
	b.T.Helper()
	return JSON[api.Status](b, "status")
}

// Mount returns where the running daemon shows the default project.
func (b *Box) Mount() string {
	b.T.Helper()
	status := b.Status()
	Need(b.T, status.Mount != "", "FUSE: "+status.MountError)
	return status.Mount
}

// Crash kills the daemon, and returns once it has let go of the data directory.
func (b *Box) Crash() {
	b.T.Helper()
	pid, held := b.Data.Holder()
	if !held {
		b.T.Fatal("there is no daemon to kill")
	}
	Check(b.T, syscall.Kill(pid, syscall.SIGKILL))
	Eventually(b.T, "the daemon is gone", func() bool { return !Alive(pid) })
}

// Client returns the owner's client. It starts no daemon.
func (b *Box) Client() *client.Client { return b.ClientWith(client.Config{}) }

// ClientWith is Client with a token or a project.
func (b *Box) ClientWith(config client.Config) *client.Client {
	config.Home = b.Data
	c := client.New(config)
	b.T.Cleanup(c.Close)
	return c
}

// Call makes a request that must succeed.
func Call[Request, Reply any](b *Box, c *client.Client, route api.Route[Request, Reply], request Request) Reply {
	b.T.Helper()
	reply, err := client.Call(context.Background(), c, route, request)
	if err != nil {
		b.T.Fatalf("%s: %v", route, err)
	}
	return reply
}

// Token returns the owner's.
func (b *Box) Token() string {
	b.T.Helper()
	token, err := home.ReadToken(b.Data.TokenFile())
	Check(b.T, err)
	return token
}

// Dial connects to the daemon's socket.
func (b *Box) Dial() net.Conn {
	b.T.Helper()
	conn, err := net.Dial("unix", b.Data.Socket())
	Check(b.T, err)
	b.T.Cleanup(func() { conn.Close() })
	return conn
}

// Reply is an HTTP response, read whole.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// HTTP makes a request as a foreign client would. Headers come as names and values in turn.
func (b *Box) HTTP(method, path, body string, headers ...string) Reply {
	b.T.Helper()
	request, err := http.NewRequest(method, "http://localhost"+path, strings.NewReader(body))
	Check(b.T, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return b.Dial(), nil }}
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	Check(b.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Check(b.T, err)
	return Reply{response.StatusCode, response.Header, string(text)}
}

// Post is HTTP for a route that takes a token.
func (b *Box) Post(token, path, body string) Reply {
	b.T.Helper()
	return b.HTTP(http.MethodPost, path, body, "Authorization", "Bearer "+token)
}
