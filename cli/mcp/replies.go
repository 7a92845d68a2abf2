package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// replies writes the server's output. It knows which calls are owed a reply, so that a cancelled one gets none.
type replies struct {
	mu     sync.Mutex
	output io.Writer
	// owed holds each call that the SDK has yet to answer.
	owed map[jsonrpc.ID]*owedReply
	// cancelled counts those of them that the client has cancelled.
	cancelled sync.WaitGroup
}

type owedReply struct {
	line      *replyLine
	cancelled bool
}

// replyLine collects the replies to one line of input, since those to a batch go out together.
type replyLine struct {
	isBatch bool
	ready   [][]byte
	missing int
}

func newReplies(output io.Writer) *replies {
	return &replies{output: output, owed: map[jsonrpc.ID]*owedReply{}}
}

// expect notes a line's calls and cancellations, and returns the messages that the SDK is to handle.
func (r *replies) expect(in parsedLine) (accepted []jsonrpc.Message, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// The line itself counts as missing until we are through it, so that it is not written half full.
	line := &replyLine{isBatch: in.isBatch, missing: 1}
	for _, message := range in.messages {
		request, isRequest := message.(*jsonrpc.Request)
		switch {
		case isRequest && request.IsCall() && r.owed[request.ID] != nil:
			// The error has no id, or the client would take it for the earlier call's reply.
			in.refuse(nil, jsonrpc.CodeInvalidRequest, fmt.Sprintf("the id %v is in use", request.ID.Raw()))
			continue
		case isRequest && request.IsCall():
			r.owed[request.ID] = &owedReply{line: line}
			line.missing++
		case isRequest && request.Method == "notifications/cancelled":
			if err := r.cancel(request.Params); err != nil {
				return nil, err
			}
		}
		accepted = append(accepted, message)
	}
	line.ready = in.refusals
	return accepted, r.settle(line)
}

// cancel gives up a call's reply. As the protocol asks, it ignores a notice that is malformed or comes too late.
func (r *replies) cancel(params json.RawMessage) error {
	call := r.owed[cancelledID(params)]
	if call == nil || call.cancelled {
		return nil
	}
	call.cancelled = true
	r.cancelled.Add(1)
	return r.settle(call.line)
}

// cancelledID is the zero ID, which no call has, if the notice is malformed.
func cancelledID(params json.RawMessage) jsonrpc.ID {
	var notice sdk.CancelledParams
	if json.Unmarshal(params, &notice) != nil {
		return jsonrpc.ID{}
	}
	id, _ := jsonrpc.MakeID(notice.RequestID)
	return id
}

// send writes a message from the SDK, unless it is the reply to a cancelled call.
func (r *replies) send(message jsonrpc.Message) error {
	encoded, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	response, isResponse := message.(*jsonrpc.Response)
	if !isResponse || r.owed[response.ID] == nil {
		return r.write("%s\n", encoded)
	}
	call := r.owed[response.ID]
	delete(r.owed, response.ID)
	if call.cancelled {
		r.cancelled.Done()
		return nil
	}
	call.line.ready = append(call.line.ready, encoded)
	return r.settle(call.line)
}

// settle notes that a line has one thing less to wait for, and writes it if that was the last.
func (r *replies) settle(line *replyLine) error {
	line.missing--
	switch {
	case line.missing > 0 || len(line.ready) == 0:
		return nil
	case line.isBatch:
		return r.write("[%s]\n", bytes.Join(line.ready, []byte(",")))
	}
	return r.write("%s\n", line.ready[0])
}

func (r *replies) write(format string, encoded []byte) error {
	_, err := fmt.Fprintf(r.output, format, encoded)
	return err
}

// awaitCancelled gives cancelled calls a moment to end, before the SDK learns that the input has. A client may hang up
// right after its timeout, and the SDK cancels in the background: the hang-up could win, and stop a command that was to go on.
func (r *replies) awaitCancelled() {
	ended := make(chan struct{})
	go func() {
		r.cancelled.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(time.Second):
	}
}
