package mask

import (
	"bytes"
	"strings"
)

// namedValueRules match a literal value that follows a secret's name, in the common syntaxes of configuration and logs.
func namedValueRules() (rules []*rule) {
	for trigger := range strings.FieldsSeq("password passwd passphrase _pass pwd= _pwd secret token credential _key -key .key ?key= &key= " +
		"apikey accesskey accountkey privatekey _auth auth\" &sig= signature=") {
		rules = append(rules, &rule{trigger: trigger, anyCase: true, first: namedValue})
	}
	return rules
}

const (
	nameByte  = base64URL | dot
	bareValue = credential | bracket | nonASCII
)

// A setting is a name and how its value is written.
type setting struct {
	name     []byte
	strength strength
	// before is the byte in front of the name, or a newline.
	before byte
	separator
	// starts is set if only indentation comes before the name on its line.
	starts bool
	// inQuotes is set if a quote opens the whole setting, as in "NAME=value".
	inQuotes bool
}

func namedValue(c *cursor) step {
	behind := c.behind()
	if c.accept("?", "&") {
		behind = c.text[max(0, c.pos-lookBehind):c.pos]
	}
	lead := behind[:len(behind)-nameByte.suffixLen(behind)]
	from := c.pos - len(behind) + len(lead)
	c.run(nameByte)
	s := setting{name: c.text[from:c.pos], before: '\n'}
	if c.pos-from > 2*lookBehind || strings.IndexByte("=:\"'\\ \t>]\n\x1b&`", c.peek()) < 0 {
		return nil
	}
	if len(lead) > 0 {
		s.before = lead[len(lead)-1]
	}
	if indent := bytes.TrimRight(lead, " \t-"); len(indent) == 0 || indent[len(indent)-1] == '\n' {
		s.starts = true
	}
	s.inQuotes = (s.before == '"' || s.before == '\'') && !hasAnySuffix(lead[:len(lead)-1], "c ") // as in sh -c "NAME=value make"
	// The name is judged last, because that costs the most.
	if afterName := c.pos; !s.acceptAssignment(c) || !s.judgeName(lead) {
		c.pos = afterName
		return nil
	}
	start := c.mark()
	if value := s.readValue(c); s.isLiteral(c, value) {
		return c.hideRun(start, credential)
	}
	c.pos = start
	return nil
}

// judgeName reports whether the name is a secret's. lead is the text before it.
func (s *setting) judgeName(lead []byte) bool {
	if s.strength = strengthOf(string(s.name)); s.inQuery() && isOneOf(strings.ToLower(string(s.name)), "sig signature x-amz-signature x-goog-signature") {
		s.strength = weak
	}
	isPackage := hasAnySuffix(bytes.TrimRight(s.name, "0123456789"), "-", ".") // as in libsecret-1-0:amd64
	lineStart := bytes.LastIndexByte(lead, '\n')
	inDocComment := lineStart >= 0 && hasAnyPrefix(bytes.TrimLeft(lead[lineStart+1:], " "), "*  ", "* const ")
	return s.strength != none && !isPackage && !inDocComment
}

func (s setting) inQuery() bool { return s.before == '?' || s.before == '&' }

// isVariable reports whether the setting is written as in an environment: NAME=value.
func (s setting) isVariable() bool { return s.tight() && lower.count(s.name) == 0 }

// inConnectionString recognises ;Password=value.
func (s setting) inConnectionString() bool {
	return s.tight() && s.before == ';' && upper.has(s.name[0])
}

func (s setting) isFlag() bool { return bytes.HasPrefix(s.name, []byte("--")) }

// isHeader recognises X-Api-Key: value.
func (s setting) isHeader() bool {
	return !s.equals && !s.isFlag() && dash.count(s.name) > 0 && dot.count(s.name) == 0
}

// acceptAssignment passes what leads from the name to its value.
func (s *setting) acceptAssignment(c *cursor) bool {
	afterName := c.pos
	switch {
	case s.before == '<' && c.accept(">"):
		s.separator = separator{assigns: true, quote: "<"}
		return true
	case s.isFlag() && c.accept(" "), string(s.name) == "PASSWORD" && c.sees(" '") && c.accept(" "): // the second is SQL's
		s.separator = separator{assigns: isSecretFlag(string(s.name)), spaced: true}
		if c.accept("'", `"`) {
			s.quote = string(c.text[c.pos-1 : c.pos])
		}
		return s.assigns
	}
	// Kubernetes and HAR files give the name and the value as two fields.
	c.accept(`",`, `"`)
	c.accept("\n")
	if c.run(blank); c.pos == afterName || !c.accept("value", `"value"`) {
		c.pos = afterName
	} else {
		s.starts = true
	}
	s.separator = acceptSeparator(c)
	return s.assigns && !s.lists
}

// readValue passes the value, and returns it.
func (s setting) readValue(c *cursor) []byte {
	start, end := c.pos, s.quote
	if end == "" && s.isVariable() && s.inQuotes {
		end = string(s.before)
	}
	if end != "" {
		for !c.atEnd() && !c.sees(end) && !c.sees("\n") && !c.sees("\r") && !c.sees(`\n`) && !c.sees("\x1b") && !(s.quote == "" && c.sees(`\"`)) {
			if !c.accept(`\\`, `\"`, `\'`) {
				c.pos++
			}
		}
		return c.text[start:c.pos]
	}
	value, stops := c.run(bareValue), ",;&)]}"
	switch {
	case s.inQuery():
		stops += "#"
	case s.inConnectionString():
		stops = ";"
	case s.isVariable() || s.starts && endsLine(c) && !bytes.ContainsAny(value, "([{"):
		value, stops = bytes.TrimRight(value, stops), ";"
	}
	if at := bytes.IndexAny(value, stops); at >= 0 {
		value = value[:at]
	}
	c.pos = start + len(value)
	return value
}
