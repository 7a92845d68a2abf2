package mask

import (
	"bytes"
	"strings"
)

// namedValueRules match a literal value that follows a secret's name, in the common syntaxes of configuration and logs.
// Source code is full of such names too, so much of this file is about telling a value from an expression.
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
	if s.strength = strengthOf(string(s.name)); s.inQuery() && isOneOf(strings.ToLower(string(s.name)), "sig signature x-amz-signature x-goog-signature") {
		s.strength = weak
	}
	if s.strength == none {
		return nil
	}
	afterName := c.pos
	if !s.acceptAssignment(c) {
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
	if end == "" && s.isVariable() && (s.before == '"' || s.before == '\'') { // the whole setting is in quotes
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

// isLiteral reports whether a value, which the cursor has just passed, is a secret and not code, prose or a template.
func (s setting) isLiteral(c *cursor, value []byte) bool {
	quoted, mixed := s.quote != "", isMixed(value)
	switch {
	case len(value) < 4 && (!s.inQuery() || s.strength != strong), isPlaceholder(value), isPath(value), isKeyword(value), isTemplate(value),
		!quoted && isExpression(value), quoted && !c.sees(s.quote) && !c.atHorizon(), !mixed && namesSecret(value):
		return false
	case isGenerated(value):
		return quoted && s.strength > weak || s.isVariable() || s.inQuery() || s.isHeader() || s.strength > weak && (len(value) >= 20 || !isIdentifier(string(value)) || s.isSetting(c))
	case s.strength == weak:
		return false
	case blank.count(value) > 0:
		return s.strength == strong && (s.isVariable() || mixed && blank.count(value) <= 4 && !namesSecret(value))
	case s.isVariable(), s.inQuery(), s.inConnectionString(), s.quote == "<":
		return true
	case s.isHeader(), s.isFlag():
		return mixed || !isWord(value) && len(value) >= minValue && upper.count(value) < len(value)-underscore.count(value)
	case quoted:
		return s.strength == strong || mixed && len(value) >= minValue
	}
	// A bare word is a variable's name in code. In YAML it is a value.
	inYAML := s.strength == strong && !s.equals && s.starts && endsLine(c) && lower.hasAll(value) && len(value) >= 6
	return inYAML || s.isSetting(c) && mixed && len(value) >= 6 && (s.strength == strong || len(value) >= minValue)
}

// isSetting reports whether a bare value ends as one does in a log or a configuration file, and not as an operand.
func (s setting) isSetting(c *cursor) bool {
	return endsLine(c) || c.sees("\x1b") || c.sees(`"`) || c.sees("'") || c.sees(" ") && !c.sees(" ?") && !c.sees(" |") && !c.sees(" =") && !c.sees(" +") ||
		s.tight() && (c.sees(";") || c.sees("&") || c.sees(", ")) && !c.sees("&&")
}

// isMixed reports whether a value has more kinds of character in it than a word or an identifier usually has.
func isMixed(value []byte) bool {
	return (digit|symbol|plus).count(value) > 0 && (letter.count(value) > 0 || len(value) >= 6)
}

// isGenerated reports whether a value is long and random enough to be a key, whatever its name.
func isGenerated(value []byte) bool {
	return len(value) >= 16 && credential.hasAll(value) && looksRandom(value) && letter.count(value) > 0 && !isPath(value) && !isExpression(value)
}

func isKeyword(value []byte) bool {
	return isOneOf(strings.ToLower(string(value)), "true false null none nil void undefined empty unset default required optional include omit same-origin "+
		"string number boolean object unknown never bytes text input value example missing invalid incorrect expired enabled disabled "+
		"inherit read write secure sensitive encrypted")
}

// namesSecret reports whether a value is one more name, as in password: "new_password".
func namesSecret(value []byte) bool {
	text := strings.ToLower(string(value))
	return len(text) < 64 && (strings.Contains(text, "pass") || strings.Contains(text, "secret") || strings.Contains(text, "token") || strings.Contains(text, "key") ||
		strings.Contains(text, "credential") || strings.Contains(text, "pwd")) && (upper.count(value) > 0 || !lower.hasAll(value) || isOneOf(text, "password passwd passphrase secret token key credentials"))
}

// isTemplate reports whether a value has a place in it for another.
func isTemplate(value []byte) bool {
	return hasAnyPrefix(value, "<", "=", "-", "http://", "https://", "arn:") || hasAnySuffix(value, "...", "…") ||
		bytes.Contains(value, []byte("${")) || bytes.Contains(value, []byte("{{")) || bytes.Contains(value, []byte("%s")) || bytes.Contains(value, []byte("***"))
}

// isExpression recognises a call, an index, a field of an object, and an operator in front of a name.
func isExpression(value []byte) bool {
	if hasAnyPrefix(value, "!", "*", "&", "(", "[", "{", "/", ":", "+") && (alnum | underscore | dot | bracket).hasAll(value[1:]) && digit.count(value) < 2 {
		return true
	}
	rest := value[(alnum|underscore).prefixLen(bytes.TrimLeft(value, "$#@"))+len(value)-len(bytes.TrimLeft(value, "$#@")):]
	if len(rest) < 2 || digit.has(value[0]) {
		return hasAnyPrefix(rest, "(", "[", "{", "?", "!") && digit.count(value) == 0 || hasAnyPrefix(rest, "(", "[")
	}
	return hasAnyPrefix(rest, "(", "[", "?.", "->", "::", "||", "==", "!=") && digit.count(rest) < 3 ||
		rest[0] == '.' && !digit.has(rest[1]) && len(value)-len(rest) < 24 && digit.count(rest) < 3
}
