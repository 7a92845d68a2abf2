// Package client talks to a Spillway daemon over its Unix socket.
//
// A refusal is an *api.Error, whose kind errors.Is matches: errors.Is(err, api.NotFound).
package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/segmentio/encoding/json"

	"spillway/daemon/api"
	"spillway/daemon/home"
)

// ErrNoDaemon means that nothing answers on the socket.
var ErrNoDaemon = errors.New("no daemon is running")

// ErrNoAnswer means that a daemon is there, and does not answer.
var ErrNoAnswer = errors.New("the daemon does not answer: run `spillway stop`, and the next command starts another")

// ErrNoToken means that no token was given, and the owner's cannot be read.
var ErrNoToken = errors.New("no token")

// Config says which daemon to reach, and as whom. The zero Config is this user's own, as its owner.
type Config struct {
	// Home is the data directory, where the socket and the owner's token are found if they are not given.
	Home   home.Dir
	Socket string
	Token  string
	// Project may be set only with the owner's token.
	Project string
	// Start, if set, is called to start a daemon when none answers.
	Start func(context.Context) error
}

// Client is safe for concurrent use.
type Client struct {
	config Config
	http   *http.Client

	mu      sync.Mutex
	token   string
	greeted bool
}

// New returns a client, which connects when it is first used.
func New(config Config) *Client {
	if config.Home == "" {
		config.Home = home.Default()
	}
	c := &Client{config: config, token: config.Token}
	c.http = &http.Client{Transport: &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return c.dial(ctx) },
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     time.Minute, // before the daemon gives up on it
		WriteBufferSize:     16 << 10,
		DisableCompression:  true,
	}}
	return c
}

// Close drops the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Call makes one request: client.Call(ctx, c, api.GetArtifact, api.Get{ID: id}).
func Call[Request, Reply any](ctx context.Context, c *Client, route api.Route[Request, Reply], request Request) (reply Reply, err error) {
	response, err := c.post(ctx, string(route), request)
	if err != nil {
		return reply, err
	}
	return reply, decode(response, &reply)
}

func (c *Client) dial(ctx context.Context) (net.Conn, error) {
	conn, err := c.dialOnce(ctx)
	if errors.Is(err, ErrNoDaemon) && c.config.Start != nil {
		if err := c.config.Start(ctx); err != nil {
			return nil, err
		}
		return c.dialOnce(ctx)
	}
	return conn, err
}

func (c *Client) dialOnce(ctx context.Context) (net.Conn, error) {
	socket := c.config.Socket
	if socket == "" {
		socket = c.config.Home.Socket()
		if err := c.config.Home.ClaimSocketDir(socket); err != nil {
			return nil, err
		}
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("%w on %s: start one with `spillway serve`", ErrNoDaemon, socket)
	}
	return conn, err
}

// greet fails on a daemon that is frozen. No later request could, since any may rightly take long.
func (c *Client) greet(ctx context.Context) error {
	const patience = 10 * time.Second
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// The clock starts with the connection, because starting a daemon has its own limit.
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) {
		time.AfterFunc(patience, func() { cancel(ErrNoAnswer) })
	}})
	response, err := c.roundTrip(ctx, http.MethodGet, "/health", nil, nil)
	if err != nil {
		return err
	}
	return decode(response, &api.Empty{})
}

// bearer connects before it reads the owner's token, because the first start of a daemon writes that.
func (c *Client) bearer(ctx context.Context) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.greeted {
		if err := c.greet(ctx); err != nil {
			return "", err
		}
		c.greeted = true
	}
	if c.token != "" {
		return c.token, nil
	}
	var err error
	if c.token, err = home.ReadToken(c.config.Home.TokenFile()); err != nil {
		return "", fmt.Errorf("%w (%w): set SPILLWAY_TOKEN, or --data-dir to the daemon's", ErrNoToken, err)
	}
	return c.token, nil
}

func (c *Client) post(ctx context.Context, path string, request any) (*http.Response, error) {
	if err := checkText(request); err != nil {
		return nil, err
	}
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	return c.send(ctx, http.MethodPost, path, http.Header{"Content-Type": {"application/json"}}, bytes.NewReader(body))
}

func (c *Client) send(ctx context.Context, method, path string, header http.Header, body io.Reader) (*http.Response, error) {
	token, err := c.bearer(ctx)
	if err != nil {
		return nil, err
	}
	header.Set("Authorization", "Bearer "+token)
	if c.config.Project != "" {
		header.Set(api.ProjectHeader, c.config.Project)
	}
	return c.roundTrip(ctx, method, path, header, body)
}

// roundTrip returns a response only if it is a success.
func (c *Client) roundTrip(ctx context.Context, method, path string, header http.Header, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://localhost"+path, body)
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header
	}
	response, err := c.http.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
			return nil, &api.Error{Code: api.Unavailable, Message: "the daemon hung up without an answer: see `spillway status`"}
		}
		return nil, failed.Err
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	var reply api.ErrorReply
	if decode(response, &reply) != nil || reply.Error == nil {
		return nil, &api.Error{Code: api.Internal, Message: "the daemon answered " + response.Status}
	}
	return nil, reply.Error
}

func decode(response *http.Response, reply any) error {
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return fmt.Errorf("the daemon's reply was cut off: %w", err)
	}
	return json.Unmarshal(text, reply)
}

// trailerError turns the trailer of a stream that stopped short into an error.
func trailerError(response *http.Response) error {
	code, message, _ := strings.Cut(response.Trailer.Get(api.ErrorTrailer), " ")
	if code == "" {
		return nil
	}
	return &api.Error{Code: api.Code(code), Message: cmp.Or(message, code)}
}
