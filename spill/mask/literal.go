package mask

import (
	"bytes"
	"strings"
)

// Source code is full of secrets' names. This file tells the value that follows one from an expression or from prose.

// isLiteral reports whether a value, which the cursor has just passed, is a secret and not code, prose or a template.
func (s setting) isLiteral(c *cursor, value []byte) bool {
	quoted, mixed := s.quote != "", isMixed(value)
	switch {
	case len(value) == 0, len(value) < 4 && (!s.inQuery() || s.strength != strong), isPlaceholder(value), isPath(value), isKeyword(value), isTemplate(value),
		!quoted && isExpression(value), quoted && !c.sees(s.quote) && !c.atHorizon(), !mixed && namesSecret(value),
		isConstant(value), s.strength != strong && !quoted && !s.tight() && namesSecret(value[:len(value)-1]) && letter.hasAll(value[:len(value)-1]):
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

// isConstant recognises a short hexadecimal number, a version or an OID, an escape, and a Windows path.
func isConstant(value []byte) bool {
	return hasAnyPrefix(value, "0x") && len(value) <= 10 || (digit|dot).hasAll(value) && dot.count(value) > 1 || hasAnyPrefix(value, `\`) || hasAnyPrefix(value[1:], `:\`)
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
	if hasAnyPrefix(value, "!!", "/^") || hasAnyPrefix(value, "!", "*", "&", "(", "[", "{", "/", ":", "+") && (alnum|underscore|dot|bracket).hasAll(value[1:]) && digit.count(value) < 2 {
		return true
	}
	rest := value[(alnum|underscore).prefixLen(bytes.TrimLeft(value, "$#@"))+len(value)-len(bytes.TrimLeft(value, "$#@")):]
	if len(rest) < 2 || digit.has(value[0]) {
		return hasAnyPrefix(rest, "(", "[", "{", "?", "!") && digit.count(value) == 0 || hasAnyPrefix(rest, "(", "[")
	}
	return hasAnyPrefix(rest, "(", "[", "?.", "->", "::", "||", "==", "!=") && (digit.count(rest) < 3 || letter.hasAll(value[:len(value)-len(rest)]) && len(value)-len(rest) > 8) ||
		rest[0] == '.' && !digit.has(rest[1]) && len(value)-len(rest) < 24 && digit.count(rest) < 3
}
