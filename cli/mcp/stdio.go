package mcp

import (
	"bufio"
	"context"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// stdio carries JSON-RPC messages, one to a line. It stands in for the SDK's own transport,
// which ends the session at the first malformed line and answers calls that were cancelled.
type stdio struct {
	input   io.Reader
	replies *replies
	// incoming hands messages to Read. It is closed when the input ends, after readErr is set.
	incoming  chan jsonrpc.Message
	readErr   error
	closed    chan struct{}
	closeOnce sync.Once
}

func newStdio(input io.Reader, output io.Writer) *stdio {
	return &stdio{input: input, replies: newReplies(output), incoming: make(chan jsonrpc.Message), closed: make(chan struct{})}
}

// Connect reads in the background, because Close must end a Read, and nothing interrupts a read of standard input.
func (c *stdio) Connect(context.Context) (sdk.Connection, error) {
	go func() {
		c.readErr = c.readLines()
		c.replies.awaitCancelled()
		close(c.incoming)
	}()
	return c, nil
}

func (c *stdio) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message, ok := <-c.incoming:
		if !ok {
			return nil, c.readErr
		}
		return message, nil
	case <-c.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *stdio) Write(ctx context.Context, message jsonrpc.Message) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return c.replies.send(message)
}

func (c *stdio) Close() error {
	c.closeOnce.Do(func() { close(c.closed) })
	return nil
}

func (c *stdio) SessionID() string { return "" }

// readLines passes on each sound message, until the input ends.
func (c *stdio) readLines() error {
	input := bufio.NewReader(c.input)
	for {
		line, readErr := readLine(input)
		messages, err := c.replies.expect(parseLine(line))
		if err != nil {
			return err
		}
		for _, message := range messages {
			select {
			case c.incoming <- message:
			case <-c.closed:
				return io.EOF
			}
		}
		if readErr != nil {
			return readErr
		}
	}
}
