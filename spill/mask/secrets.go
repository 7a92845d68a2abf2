package mask

import (
	"regexp"
	"slices"
)

// Scope is how much a Writer masks.
type Scope int

const (
	// Standing is the user's lasting secrets: values from the environment, issuers' tokens, private keys, and their own patterns.
	Standing Scope = iota
	// All adds what an agent may be debugging with: JWTs, cookies, headers, URL passwords and named values.
	All
)

// Secrets is what a masker looks for besides the shapes that it knows. The zero value adds nothing.
type Secrets struct {
	// standing and saved are values, for the scopes Standing and All.
	standing, saved []string
	patterns        []*regexp.Regexp
}

// Find gathers the secrets of a command from its environment, as KEY=VALUE, its line, and the user's list.
func Find(environ []string, line string, list List) Secrets {
	s := Secrets{patterns: list.patterns}
	for _, found := range readCommand(line, 0) {
		values := list.secretsIn(found.name, found.value)
		if found.name == "" && !isOrdinaryArgument(found.value) {
			values = []string{found.value}
		}
		if !found.isText {
			s.standing = append(s.standing, values...)
		} else if isMixed([]byte(found.value)) {
			s.saved = append(s.saved, values...)
		}
	}
	for _, entry := range environ {
		s.standing = append(s.standing, list.secretsIn(splitVariable(entry))...)
	}
	return s
}

func (s Secrets) rules(scope Scope) []*rule {
	if scope == Standing {
		return slices.Concat(tokenRules(), privateKeyRules(), valueRules(s.standing))
	}
	return slices.Concat(tokenRules(), privateKeyRules(), valueRules(slices.Concat(s.standing, s.saved)),
		jwtRules(), headerRules(), urlRules(), namedValueRules(), traceRules())
}
