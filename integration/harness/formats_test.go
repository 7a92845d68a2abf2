//go:build harness

package harness

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

func formatOf(path string) (f format, known bool) {
	switch {
	case strings.HasSuffix(path, "/messages"):
		return format{func(n object) (any, any) { return n["tool_use_id"], n["content"] }, answerMessages}, true
	case strings.HasSuffix(path, "/responses"):
		return format{func(n object) (any, any) { return n["call_id"], n["output"] }, answerResponses}, true
	case strings.HasSuffix(path, "/chat/completions"):
		return format{func(n object) (any, any) { return n["tool_call_id"], n["content"] }, answerChat}, true
	case strings.HasSuffix(path, ":streamGenerateContent"):
		return format{func(n object) (any, any) { return n["id"], n["response"] }, answerGemini}, true
	}
	return f, false
}

func jsonText(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// event sends one server-sent event. The protocols that name theirs repeat the name as a type.
func event(w io.Writer, name string, data object) {
	if name != "" {
		data["type"] = name
		fmt.Fprintf(w, "event: %s\n", name)
	}
	fmt.Fprintf(w, "data: %s\n\n", jsonText(data))
}

func answerMessages(w io.Writer, id string, c *call) {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "done"}, "end_turn"
	if c != nil {
		block = object{"type": "tool_use", "id": id, "name": c.Tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": jsonText(c.Args)}, "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	event(w, "message_start", object{"message": object{
		"id": "msg_" + id, "type": "message", "role": "assistant", "model": "scripted", "content": []any{}, "usage": usage,
	}})
	event(w, "content_block_start", object{"index": 0, "content_block": block})
	event(w, "content_block_delta", object{"index": 0, "delta": delta})
	event(w, "content_block_stop", object{"index": 0})
	event(w, "message_delta", object{"delta": object{"stop_reason": stop}, "usage": usage})
	event(w, "message_stop", object{})
}

func answerResponses(w io.Writer, id string, c *call) {
	item := object{"type": "message", "id": "end", "role": "assistant", "content": []object{{"type": "output_text", "text": "done"}}}
	if c != nil {
		item = object{"type": "function_call", "call_id": id, "name": c.Tool, "arguments": jsonText(c.Args)}
		if c.Namespace != "" {
			item["namespace"] = c.Namespace
		}
	}
	response := object{"id": "resp_" + id, "usage": object{"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}
	event(w, "response.created", object{"response": response})
	event(w, "response.output_item.done", object{"item": item})
	event(w, "response.completed", object{"response": response})
}

func answerChat(w io.Writer, id string, c *call) {
	delta, finish := object{"role": "assistant", "content": "done"}, "stop"
	if c != nil {
		use := object{"index": 0, "id": id, "type": "function", "function": object{"name": c.Tool, "arguments": jsonText(c.Args)}}
		delta, finish = object{"role": "assistant", "tool_calls": []object{use}}, "tool_calls"
	}
	event(w, "", object{"id": "chat", "choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}})
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func answerGemini(w io.Writer, id string, c *call) {
	part := object{"text": "done"}
	if c != nil {
		part = object{"functionCall": object{"id": id, "name": c.Tool, "args": c.Args}}
	}
	event(w, "", object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}}})
}
