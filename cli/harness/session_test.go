package harness

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestSessionNames(t *testing.T) {
	const uuid, hashed = "e095f66a-aeda-4f14-84b2-16c557c8e255", "[0-9a-f]{32}"
	call, seen := Call{Name: "some"}, map[string]bool{}
	for id, want := range map[string]string{
		uuid:                           uuid,
		"":                             fmt.Sprintf(`%d-\d+`, os.Getppid()),
		"two\nlines":                   hashed,
		"\xff":                         hashed,
		strings.Repeat("x", 200) + "1": hashed,
		strings.Repeat("x", 200) + "2": hashed,
	} {
		name := call.Session(id)
		if !regexp.MustCompile("^some-"+want+"$").MatchString(name) || name != call.Session(id) || seen[name] {
			t.Errorf("the id %q gives %q, which should be steady, unique and of the form some-%s", id, name, want)
		}
		seen[name] = true
	}
}
