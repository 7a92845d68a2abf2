package mask

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	minValue = 8  // a shorter value would hit ordinary text
	minWord  = 12 // and so would a shorter word, such as "postgres"

	// minTrigger is the shortest value that can be looked for at all.
	minTrigger = 4

	// A long value is matched in pieces, which bounds the work at each position
	// and the text held back.
	maxPiece = 256
)

func splitVariable(entry string) (name, value string) {
	name, value, _ = strings.Cut(entry, "=")
	return name, value
}

// valueRules match known values, in the forms in which programs print them.
func valueRules(values []string) []*rule {
	var pieces []string
	for _, secret := range values {
		for _, form := range printedForms(secret) {
			pieces = appendPieces(pieces, form, min(len(secret), minValue))
		}
	}
	slices.Sort(pieces)
	var rules []*rule
	for _, piece := range slices.Compact(pieces) {
		rules = append(rules, literal(piece))
	}
	return rules
}

func literal(secret string) *rule {
	return &rule{trigger: secret[:min(len(secret), minValue)], private: true, first: func(c *cursor) step {
		start := c.mark()
		if c.accept(secret) {
			c.hide(start)
		}
		c.pos = start // occurrences may overlap
		return nil
	}}
}

// secretsIn returns what is secret in one variable.
func secretsIn(name, value string) []string {
	var secrets []string
	if strings.Contains(value, "@") {
		if u, err := url.Parse(value); err == nil {
			inURL, _ := u.User.Password()
			secrets = append(secrets, inURL)
		}
	}
	if isSecretName(name) {
		secrets = append(secrets, value, strings.Trim(value, `"'`))
		if scheme, rest, _ := strings.Cut(value, " "); isScheme([]byte(scheme)) {
			secrets = append(secrets, rest)
		}
		if strings.Contains(value, "\n") {
			// Lines get indented, prefixed and printed one by one.
			for line := range strings.Lines(value) {
				secrets = append(secrets, secretOfLine(strings.TrimSpace(line)))
			}
		}
	}
	return slices.DeleteFunc(slices.Compact(secrets), isOrdinary)
}

// secretOfLine spares the lines that a secret file shares with ordinary ones,
// such as "apiVersion: v1".
func secretOfLine(line string) string {
	if strings.HasPrefix(line, "-----") {
		return ""
	}
	i := strings.IndexAny(line, ":=")
	if i < 0 || strings.Trim(line[i:], "=") == "" {
		return line
	}
	name, value := line[:i], strings.Trim(line[i+1:], ` "',`)
	if isSecretName(name) || len(value) >= 20 && (base64Std|base64URL|equals).hasAll([]byte(value)) && looksRandom([]byte(value)) {
		return value
	}
	if !(base64URL | dot | blank).hasAll([]byte(strings.Trim(name, `"' `))) || looksRandom([]byte(name)) {
		return line // no setting after all
	}
	return ""
}

// isOrdinary reports whether value is plainly no secret, or cannot be told from
// ordinary text.
func isOrdinary(value string) bool {
	v := []byte(value)
	return len(v) < minValue || len(v) < minWord && isWord(v) || isPath(v) || hasAnyPrefix(v, "${", "$(", "***")
}

// printedForms returns secret as terminals, JSON, URLs, Go, Python and shells write it.
func printedForms(secret string) []string {
	if (base64URL | dot).hasAll([]byte(secret)) {
		return []string{secret}
	}
	asJSON, _ := json.Marshal(secret) // a string always encodes
	unquoted := func(s string) string { return s[1 : len(s)-1] }
	return []string{
		secret,
		strings.ReplaceAll(secret, "\n", "\r\n"),
		strings.Join(strings.Fields(secret), " "),
		unquoted(string(asJSON)),
		unquoted(strconv.Quote(secret)),
		unquoted(strconv.QuoteToASCII(secret)),
		url.QueryEscape(secret),
		strings.ReplaceAll(url.QueryEscape(secret), "+", "%20"),
		backslashed(secret, `\'`),
		backslashed(secret, `\"/`),
		backslashed(secret, "\\\"$`"),
		backslashed(secret, " !\"#$&'()*,;<>?[\\]^`{|}"),
		strings.ReplaceAll(secret, `'`, `'\''`),
	}
}

// backslashed returns s with a backslash before each of the special bytes.
func backslashed(s, special string) string {
	var escaped strings.Builder
	for _, b := range []byte(s) {
		if strings.IndexByte(special, b) >= 0 {
			escaped.WriteByte('\\')
		}
		escaped.WriteByte(b)
	}
	return escaped.String()
}

// appendPieces cuts s into pieces that overlap, so that it counts as one secret.
func appendPieces(pieces []string, s string, shortest int) []string {
	if len(s) < max(shortest, minTrigger) {
		return pieces
	}
	for i := 0; i+maxPiece < len(s); i += maxPiece - 1 {
		pieces = append(pieces, s[i:i+maxPiece])
	}
	return append(pieces, s[max(0, len(s)-maxPiece):])
}
