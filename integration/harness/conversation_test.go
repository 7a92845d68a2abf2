//go:build harness

package harness

import (
	"regexp"
	"slices"
	"testing"
)

// sessionOf plays a conversation of two commands, and returns the session that both were in.
func (s *session) sessionOf() string {
	s.T.Helper()
	s.write("name.sh", "echo \"session=$SPILLWAY_SESSION\"\n"+failingScript)
	name := regexp.MustCompile(`session=` + s.name + `-[\w-]+`)
	if s.name == "gemini" { // it runs commands itself, so only the log's folder shows the id
		name = regexp.MustCompile(`tool-outputs/session-[\w-]+`)
	}
	got := s.play(s.run("sh name.sh"), s.run("sh name.sh"))
	first, second := name.FindString(got[0]), name.FindString(got[1])
	if first == "" || first != second {
		s.T.Fatalf("one conversation has the sessions %q and %q:\n%.500s", first, second, got[0])
	}
	return first
}

func TestEachConversationIsASession(t *testing.T) {
	eachWrapped(t, func(t *testing.T, s *session) {
		s.Must("setup", s.name)
		first, second := s.sessionOf(), s.sessionOf()
		if first == second {
			t.Errorf("two conversations share %q", first)
		}
		if resume, ok := map[string][]string{"claude": {"--continue"}, "gemini": {"--resume", "latest"}}[s.name]; ok {
			s.argv = slices.Concat(s.argv, resume)
			if resumed := s.sessionOf(); resumed != second {
				t.Errorf("%q was resumed as %q", second, resumed)
			}
		}
	})
}
