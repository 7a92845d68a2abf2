package mask

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// List is the user's own additions: regular expressions, and the names of variables.
type List struct {
	patterns []*regexp.Regexp
	names    []string
}

// ParseList reads one entry from each line. It skips a bad line, and returns an error for it that
// does not quote the line, since that may be a secret itself. environ is the command's environment.
func ParseList(text string, environ []string) (list List, bad []error) {
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		line, _, _ = strings.Cut(line, " # ")
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if name, ok := variableName(line, environ); ok {
			list.names = append(list.names, name)
			if name != line || !looksRandom([]byte(line)) { // otherwise it may be the secret itself
				continue
			}
		}
		pattern, err := regexp.Compile(line)
		if malformed, ok := errors.AsType[*syntax.Error](err); ok {
			bad = append(bad, fmt.Errorf("line %d is skipped, because it is no regular expression: %s", i+1, malformed.Code))
		} else if err != nil || pattern.MatchString("") {
			bad = append(bad, fmt.Errorf("line %d is skipped, because it matches empty text", i+1))
		} else {
			list.patterns = append(list.patterns, pattern)
		}
	}
	return list, bad
}

// variableName reads $NAME, ${NAME} or NAME. A bare word in lower case is a name only if such a variable is set.
func variableName(line string, environ []string) (name string, ok bool) {
	name, explicit := strings.CutPrefix(line, "$")
	if explicit {
		name = strings.TrimSuffix(strings.TrimPrefix(name, "{"), "}")
	}
	isSet := slices.ContainsFunc(environ, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return name, isIdentifier(name) && (explicit || isSet || lower.count([]byte(name)) == 0)
}

func isIdentifier(s string) bool {
	return s != "" && !digit.has(s[0]) && (alnum | underscore).hasAll([]byte(s))
}

// secretsIn returns what is secret in one variable. A listed one is, however ordinary it looks.
func (l List) secretsIn(name, value string) []string {
	value = strings.TrimSpace(value)
	if slices.Contains(l.names, name) {
		return append(secretsIn("SECRET", value), value)
	}
	return secretsIn(name, value)
}
