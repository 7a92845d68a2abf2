package mask

import (
	"regexp"
	"strings"
	"sync"
)

// assignment matches NAME=value and --name=value, unless the value is for a shell to expand.
var assignment = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s;&|('"])-*([A-Za-z_][\w-]*)=(?:'([^']*)'|"([^"$\x60]*)"|([^\s'"$\x60;&|()]+))`)
})

// Assignments returns the variables that a command line sets for itself, in the
// form of an environment: `API_TOKEN=... make` is how a secret is often passed.
func Assignments(line string) (environ []string) {
	for _, m := range assignment().FindAllStringSubmatch(line, -1) {
		environ = append(environ, strings.ReplaceAll(m[1], "-", "_")+"="+m[2]+m[3]+m[4])
	}
	return environ
}
