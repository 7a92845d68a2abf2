package harness

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

type named struct{ Harness }

func (named) Name() string { return "some" }

func TestSessionNames(t *testing.T) {
	const uuid, hashed = "e095f66a-aeda-4f14-84b2-16c557c8e255", "[0-9a-f]{32}"
	seen := map[string]bool{}
	for id, want := range map[string]string{
		uuid:                           uuid,
		"":                             fmt.Sprintf(`%d-\d+`, os.Getppid()),
		"two\nlines":                   hashed,
		"\xff":                         hashed,
		strings.Repeat("x", 200) + "1": hashed,
		strings.Repeat("x", 200) + "2": hashed,
	} {
		name := Session(named{}, id)
		if !regexp.MustCompile("^some-"+want+"$").MatchString(name) || name != Session(named{}, id) || seen[name] {
			t.Errorf("the id %q gives %q, which should be steady, unique and of the form some-%s", id, name, want)
		}
		seen[name] = true
	}
}
