package mask

import (
	"strings"
	"testing"
)

func TestPeekShowsAPromptButNotTheStartOfASecret(t *testing.T) {
	environ := []string{"API_TOKEN=Zq8vN3xLp0TtWm", "LIST=acme-[0-9]{6}"}
	for written, want := range map[string]string{
		"Listening on http://localhost:3000": "Listening on http://localhost:3000",
		"Password: ":                         "Password: ",
		">>> ":                               ">>> ",
		"size Z":                             "size Z",
		"acme-123456 ok? ":                   "*********** ok? ",
		"key acme-123":                       "key ",
		"key Zq8vN3":                         "key ",
		"postgres://app:hunt":                "postgres://app:",
		"password=1234":                      "password=",
	} {
		var passed strings.Builder
		m := NewWriter(&passed, inEnviron(environ), All)
		_, _ = m.Write([]byte(written))
		if got := passed.String() + string(m.Peek()); got != want {
			t.Errorf("of %q a reader sees %q, want %q", written, got, want)
		}
	}
}

// A stream may pause anywhere, so at no point may Peek show much of what ends up masked.
func TestPeekShowsAtMostAPortOfAnySecret(t *testing.T) {
	for _, e := range allExamples() {
		input, want := e.input(), e.want()
		if len(input) > 400 || e.name == "group" { // a pattern may ask for the end of the line
			continue
		}
		var passed strings.Builder
		m := NewWriter(&passed, inEnviron(e.environ), All)
		for i := range len(input) {
			_, _ = m.Write([]byte{input[i]})
			shown := 0
			for at, b := range m.Peek() {
				if b != want[passed.Len()+at] && b != '*' {
					shown++
				}
			}
			if shown > len("65535") {
				t.Fatalf("%s: after %q a reader sees %q", e.name, input[:i+1], m.Peek())
			}
		}
	}
}
