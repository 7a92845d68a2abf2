package control

import (
	"crypto/hmac"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"
)

// answerTime is longer than a supervisor waits for a job to take its input.
const answerTime = 5 * time.Second

// Refusal is a supervisor's answer that it cannot do what was asked. Any other error means that it did not answer.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// reader bounds each message that it decodes.
type reader struct {
	limited io.LimitedReader
	decoder *json.Decoder
}

func newReader(from io.Reader) *reader {
	r := &reader{limited: io.LimitedReader{R: from}}
	r.decoder = json.NewDecoder(&r.limited)
	return r
}

func (r *reader) read(message any) error {
	r.limited.N = maxMessage
	return r.decoder.Decode(message)
}

// Serve answers a connection's requests until it ends. While token returns "", it asks for no signature.
func Serve(conn io.ReadWriteCloser, job string, token func() string, answer func(Request) (Response, error)) {
	defer conn.Close()
	for from := newReader(conn); ; {
		var message signed
		var request Request
		if from.read(&message) != nil || json.Unmarshal(message.Request, &request) != nil {
			return
		}
		response, err := Response{}, errors.New("the job takes requests only from the daemon of its own data directory")
		if token := token(); token == "" || hmac.Equal(message.Signature, sign(message.Request, job, token)) {
			response, err = answer(request)
		}
		if err != nil {
			response = Response{Error: err.Error()}
		}
		if json.NewEncoder(conn).Encode(response) != nil {
			return
		}
	}
}

// Client is a connection to a job's supervisor. It is safe for concurrent use.
type Client struct {
	conn       io.ReadWriteCloser
	job, token string
	// mu is held from a request until its response.
	mu        sync.Mutex
	responses chan Response
	ended     chan struct{}
}

// NewClient takes over a connection.
func NewClient(conn io.ReadWriteCloser, job, token string) *Client {
	c := &Client{conn: conn, job: job, token: token, responses: make(chan Response, 1), ended: make(chan struct{})}
	go c.receive()
	return c
}

// receive also reads between requests, which is how it learns that the supervisor has gone.
func (c *Client) receive() {
	defer close(c.ended)
	defer close(c.responses)
	defer c.Close()
	for from := newReader(c.conn); ; {
		var response Response
		if from.read(&response) != nil || len(c.responses) > 0 {
			return
		}
		c.responses <- response
	}
}

// Ask makes one request. If no answer comes in time, it ends the connection.
func (c *Client) Ask(request Request) (Response, error) {
	text, err := json.Marshal(request)
	if err != nil {
		return Response{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	defer time.AfterFunc(answerTime, c.Close).Stop()
	if err := json.NewEncoder(c.conn).Encode(signed{text, sign(text, c.job, c.token)}); err != nil {
		return Response{}, err
	}
	switch response, answered := <-c.responses; {
	case !answered:
		return response, io.ErrUnexpectedEOF
	case response.Error != "":
		return response, Refusal(response.Error)
	default:
		return response, nil
	}
}

// Ended is closed once the connection has ended.
func (c *Client) Ended() <-chan struct{} { return c.ended }

// Close ends the connection.
func (c *Client) Close() { c.conn.Close() }
