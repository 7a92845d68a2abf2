package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// readLine consumes a whole line. Of one that is too long, it keeps only enough to show that it is.
func readLine(input *bufio.Reader) (line []byte, err error) {
	for {
		part, err := input.ReadSlice('\n')
		if len(line) <= sdk.DefaultMaxLineLength {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

// parsedLine is one message or, as the protocol of 2025-03-26 allows, a batch of them.
type parsedLine struct {
	isBatch  bool
	messages []jsonrpc.Message
	// refusals answer whatever was not a sound message.
	refusals [][]byte
}

func parseLine(line []byte) (parsed parsedLine) {
	if len(line) > sdk.DefaultMaxLineLength {
		parsed.refuse(nil, jsonrpc.CodeInvalidRequest, fmt.Sprintf("the line is longer than %d bytes", sdk.DefaultMaxLineLength))
		return parsed
	}
	if len(bytes.TrimSpace(line)) == 0 {
		return parsed
	}
	var value json.RawMessage
	if err := json.Unmarshal(line, &value); err != nil {
		parsed.refuse(nil, jsonrpc.CodeParseError, "the line is not JSON: "+err.Error())
		return parsed
	}
	var batch []json.RawMessage
	if json.Unmarshal(value, &batch) != nil || len(batch) == 0 {
		parsed.add(value)
		return parsed
	}
	parsed.isBatch = true
	for _, element := range batch {
		parsed.add(element)
	}
	return parsed
}

func (p *parsedLine) add(value json.RawMessage) {
	message, err := jsonrpc.DecodeMessage(value)
	if _, isRequest := message.(*jsonrpc.Request); err == nil && isRequest {
		p.messages = append(p.messages, message)
		return
	}
	var members map[string]json.RawMessage
	_ = json.Unmarshal(value, &members) // what is not an object has none
	if members["result"] != nil || members["error"] != nil {
		// A response gets no answer, even a malformed one: two peers could trade errors for ever.
		if err == nil {
			p.messages = append(p.messages, message)
		}
		return
	}
	var id any
	_ = json.Unmarshal(members["id"], &id) // with no usable id, the answer's is null
	if _, err := jsonrpc.MakeID(id); err != nil {
		id = nil
	}
	p.refuse(id, jsonrpc.CodeInvalidRequest, `a request is an object with "jsonrpc": "2.0", a "method", and a string or a number as any "id"`)
}

// refuse encodes its error itself, because the SDK leaves out an id that must be null.
func (p *parsedLine) refuse(id any, code int64, why string) {
	refusal, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": id, "error": jsonrpc.Error{Code: code, Message: why}}) // all of it came from JSON, or is text
	p.refusals = append(p.refusals, refusal)
}
