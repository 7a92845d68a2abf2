//go:build harness

package harness

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
)

type object = map[string]any

// call is the use of a tool. Namespace is for a Codex tool that comes from an MCP server.
type call struct {
	Namespace, Tool string
	Args            object
}

// step picks a call, given the results of those before it.
type step func(results []string) call

// model plays a script, one call a turn, in whichever wire format it is asked in.
type model struct {
	script []step
	// id starts the id of each call, since a resumed conversation repeats the results of an earlier script.
	id string

	mu      sync.Mutex
	results []string
}

// format is one vendor's protocol.
type format struct {
	// result reports whether a node of a request is a tool's result.
	result func(node object) (id, content any)
	// answer streams a call or, without one, the end of the turn.
	answer func(w io.Writer, id string, c *call)
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var request object
	f, known := formatOf(r.URL.Path)
	if json.Unmarshal(body, &request) != nil || !known {
		http.NotFound(w, r)
		return
	}
	var id string
	var next *call
	// Harnesses also ask for titles and summaries, with no tools on offer.
	if tools, _ := request["tools"].([]any); len(tools) > 0 || strings.Contains(string(body), `"additional_tools"`) {
		id, next = m.advance(f, request)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	f.answer(w, id, next)
}

func (m *model) callID(turn int) string { return fmt.Sprintf("call_%s_%d_", m.id, turn) }

func (m *model) advance(f format, request object) (id string, next *call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	awaited := m.callID(len(m.results))
	walk(request, func(node object) {
		if id, content := f.result(node); content != nil && strings.Contains(fmt.Sprint(id), awaited) {
			m.results, awaited = append(m.results, textOf(content)), "nothing more"
		}
	})
	if turn := len(m.results); turn < len(m.script) {
		return m.callID(turn), new(m.script[turn](m.results))
	}
	return "", nil
}

func walk(value any, visit func(object)) {
	switch v := value.(type) {
	case object:
		visit(v)
		for _, member := range v {
			walk(member, visit)
		}
	case []any:
		for _, element := range v {
			walk(element, visit)
		}
	}
}

// textOf is what a model would read in a result, less the reminders that a harness pins to it.
func textOf(content any) string {
	text, plain := content.(string)
	if !plain {
		var parts []string
		walk(content, func(node object) {
			for _, key := range []string{"text", "output", "error"} {
				if part, ok := node[key].(string); ok {
					parts = append(parts, part)
				}
			}
		})
		text = strings.Join(parts, "\n")
	}
	return regexp.MustCompile(`(?s)\s*<system-reminder>.*?</system-reminder>`).ReplaceAllString(text, "")
}
