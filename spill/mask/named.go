package mask

import (
	"bytes"
	"strings"
)

// namedValueRules match a literal value that follows a secret's name, in the common syntaxes of configuration and logs.
func namedValueRules() (rules []*rule) {
	for trigger := range strings.FieldsSeq("password passwd passphrase _pass pwd= _pwd secret token credential _key -key .key ?key= &key= " +
		"apikey accesskey accountkey privatekey _auth= _auth: _auth' auth\" &sig= signature= pass\" requirepass") {
		rules = append(rules, &rule{trigger: trigger, anyCase: true, first: namedValue})
	}
	// Test runners print PASS: on every line.
	return append(rules, &rule{trigger: "pass:", first: namedValue}, &rule{trigger: "Pass:", first: namedValue},
		&rule{trigger: "_auth ", anyCase: true, first: namedValue}, &rule{trigger: "identified ", anyCase: true, first: identifiedBy})
}

// identifiedBy matches the password in MySQL's IDENTIFIED [WITH PLUGIN] BY 'PASSWORD'.
func identifiedBy(c *cursor) step {
	if c.pos += len("identified "); c.accept("WITH ", "with ") {
		c.run(nameByte)
		c.accept(" ")
	}
	if !c.accept("BY '", "by '") || hasAnySuffix(bytes.TrimRight(c.behind(), " "), "is", "are", "be") {
		return nil
	}
	return setting{name: []byte("password"), strength: strong, separator: separator{assigns: true, spaced: true, quote: "'"}}.hideValue(c)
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
	// onlySpace is set if nothing but a space comes between the name and its value, as in .netrc.
	onlySpace bool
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
	if afterName := c.pos; !s.acceptAssignment(c, lead) || !s.judgeName(lead) {
		c.pos = afterName
		return nil
	}
	return s.hideValue(c)
}

func (s setting) hideValue(c *cursor) step {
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
	// As in libsecret-1-0:amd64, "@scope/password": "1.0", and grep's /etc/passwd:root.
	isPackageOrFile := hasAnySuffix(bytes.TrimRight(s.name, "0123456789"), "-", ".") || s.before == '/' && !s.equals
	if string(s.name) == "PASS" && !s.equals { // a test's result
		return false
	}
	lineStart := bytes.LastIndexByte(lead, '\n')
	inDocComment := lineStart >= 0 && hasAnyPrefix(bytes.TrimLeft(lead[lineStart+1:], " "), "*  ", "* const ")
	return s.strength != none && !isPackageOrFile && !inDocComment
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
func (s *setting) acceptAssignment(c *cursor, lead []byte) bool {
	afterName := c.pos
	switch {
	case s.before == '<' && c.accept(">"):
		s.separator = separator{assigns: true, quote: "<"}
		return true
	case s.isFlag() && c.accept(" "), s.inSQL(lead) && c.sees(" '") && c.accept(" "):
		s.separator = separator{assigns: isSecretFlag(string(s.name)), spaced: true}
		if c.accept("'", `"`) {
			s.quote = string(c.text[c.pos-1 : c.pos])
		}
		return s.assigns
	}
	if hasAnySuffix(lead, "define('") && c.accept("', '", "','") { // PHP's
		s.separator = separator{assigns: true, spaced: true, quote: "'"}
		return true
	}
	// Kubernetes, AWS and HAR files give the name and the value as two fields.
	c.accept(`",`, `"`)
	c.accept("\n")
	if c.run(blank); c.pos == afterName || !c.accept("value", `"value"`, `"Value"`) {
		c.pos = afterName
	} else {
		s.starts = true
	}
	s.separator = acceptSeparator(c)
	// Prose and Go's fields have spaces too, so the name must stand, and be spelt, as a directive is.
	isDirective := s.starts && upper.count(s.name) == 0 || hasAnySuffix(lead, "ENV ") || bytes.Contains(lead, []byte("login ")) && string(s.name) == "password"
	if s.onlySpace = s.separator == (separator{spaced: true}) && isDirective; s.onlySpace {
		s.starts = true
	}
	return s.assigns && !s.lists || s.onlySpace
}

func (s setting) inSQL(lead []byte) bool {
	return string(s.name) == "PASSWORD" || string(s.name) == "password" && hasAnySuffix(lead, "with ", "encrypted ")
}

// readValue passes the value, and returns it.
func (s setting) readValue(c *cursor) []byte {
	start, end := c.pos, s.quote
	if end == "" && s.isVariable() && s.inQuotes {
		end = string(s.before)
	}
	if end != "" {
		for !c.atEnd() && !c.sees(end) && !c.sees("\n") && !c.sees("\r") && !c.sees(`\n`) && !c.sees("\x1b") && (s.quote != "" || !c.sees(`\"`)) {
			if !c.accept(`\\`, `\"`, `\'`) {
				c.pos++
			}
		}
		return c.text[start:c.pos]
	}
	// A generated password may have anything in it, so look first at all up to the next space, quote or closing tag.
	for c.run(bareValue); !c.sees("</") && c.accept("<", ">"); {
		c.run(bareValue)
	}
	whole, wholeEndsLine := c.text[start:c.pos], endsLine(c)
	c.pos = start
	value, stops := c.run(bareValue), ",;&)]}"
	switch {
	case s.inQuery():
		stops += "#"
	case s.inConnectionString():
		stops = ";"
	case looksScrambled(whole) && (s.isVariable() || s.starts && wholeEndsLine):
		value, stops = bytes.TrimRight(whole, ","), ";"
	case s.isVariable() || s.starts && endsLine(c) && !bytes.ContainsAny(value, "([{"):
		value, stops = bytes.TrimRight(value, stops), ";"
	}
	if at := bytes.IndexAny(value, stops); at >= 0 {
		value = value[:at]
	}
	c.pos = start + len(value)
	return value
}
