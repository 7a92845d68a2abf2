package mask

import (
	"bytes"
	"strings"
)

// Source code is full of secrets' names. This file tells the value that follows one from an expression or from prose.

// isLiteral reports whether a value, which the cursor has just passed, is a secret and not code, prose or a template.
func (s setting) isLiteral(c *cursor, value []byte) bool {
	quoted, mixed := s.quote != "", isMixed(value)
	tooShort := len(value) == 0 || len(value) < 4 && (!s.inQuery() || s.strength != strong)
	unclosed := quoted && !c.sees(s.quote) && !c.atHorizon()
	switch {
	case tooShort, unclosed, isPath(value), isConstant(value), refersElsewhere(value):
		return false
	case s.onlySpace && !quoted:
		return isGenerated(value) || s.strength == strong && s.starts && endsLine(c) && mixed && len(value) >= 6 && !isExpression(value)
	case s.strength > weak && looksScrambled(value) && (s.isPlainData() || quoted || s.starts && endsLine(c) && !isCall(value)):
		return true // however much of it reads as code by chance
	case s.standsForSecret(value):
		return false
	case isGenerated(value):
		return s.isPlainData() || s.isHeader() || s.strength > weak && (quoted || len(value) >= 20 || !isIdentifier(string(value)) || s.isSetting(c))
	case s.strength == weak:
		return false
	case blank.count(value) > 0:
		return s.strength == strong && (s.isVariable() || mixed && blank.count(value) <= 4 && !namesSecret(value))
	case s.isPlainData():
		return true
	case s.isHeader(), s.isFlag():
		return mixed || !isWord(value) && len(value) >= minValue && upper.count(value) < len(value)-underscore.count(value)
	case quoted:
		return s.strength == strong || mixed && len(value) >= minValue
	}
	// A bare word is a variable's name in code, and a capitalised one a type's. In YAML it is a value.
	inYAML := s.strength == strong && !s.equals && s.starts && endsLine(c) && len(value) >= 6 && letter.hasAll(value)
	if inYAML && (lower.hasAll(value) || !isCamelCase(value)) {
		return true
	}
	return s.isSetting(c) && mixed && len(value) >= 6 && (s.strength == strong || len(value) >= minValue)
}

// isPlainData reports whether the setting is in a syntax that has no expressions.
func (s setting) isPlainData() bool {
	return s.isVariable() || s.inQuery() || s.inConnectionString() || s.quote == "<"
}

// standsForSecret reports whether a value is a hint, a keyword, code or one more name.
func (s setting) standsForSecret(value []byte) bool {
	if isPlaceholder(value) || isKeyword(value) || hasAnyPrefix(value, "<", "=", "-") || bytes.Contains(value, []byte("%s")) {
		return true
	}
	if s.quote == "" && isExpression(value) {
		// Python's keyword arguments look like variables, but their values seldom have digits, and never a word after a call.
		return !s.isPlainData() || digit.count(value) == 0 && !hasWordAfterBracket(value)
	}
	// Minified code numbers its names, as in token: token2.
	numberedName := s.strength != strong && s.quote == "" && !s.tight() && letter.hasAll(value[:len(value)-1]) && namesSecret(value[:len(value)-1])
	return numberedName || !isMixed(value) && namesSecret(value)
}

// isSetting reports whether a bare value ends as one does in a log or a configuration file, and not as an operand.
func (s setting) isSetting(c *cursor) bool {
	beforeOperator := c.sees(" ?") || c.sees(" |") || c.sees(" =") || c.sees(" +") || c.sees("&&")
	// Programs print their records with no spaces: Config(user=a, password=b), and {User:a Password:b}.
	endsField := !s.spaced && (s.equals && (c.sees(";") || c.sees("&") || c.sees(", ") || c.sees(")") && s.before == ' ') || c.sees("}") && s.before == ' ')
	return !beforeOperator && (endsField || endsLine(c) || c.sees("\x1b") || c.sees(`"`) || c.sees("'") || c.sees(" "))
}

// isMixed reports whether a value has more kinds of character in it than a word or an identifier usually has.
func isMixed(value []byte) bool {
	return (digit|symbol|plus).count(value) > 0 && (letter.count(value) > 0 || len(value) >= 6)
}

// isGenerated reports whether a value is long and random enough to be a key, whatever its name.
func isGenerated(value []byte) bool {
	return len(value) >= 16 && credential.hasAll(value) && looksRandom(value) && letter.count(value) > 0 && !isPath(value) && !isExpression(value)
}

// looksScrambled reports whether a value reads as a password generator's: a quarter of its bytes are rare symbols, or unlike the byte before.
func looksScrambled(value []byte) bool {
	oddities := 0
	for i := 1; i < len(value); i++ {
		before, b := value[i-1], value[i]
		if strings.IndexByte("!@#$%^&*+=<>?~", b) >= 0 || lower.has(before) && upper.has(b) || letter.has(before) && digit.has(b) || digit.has(before) && letter.has(b) {
			oddities++
		}
	}
	isPattern := bytes.ContainsAny(value, `\|`) || bytes.Contains(value, []byte("a-z"))
	return len(value) >= 12 && 4*oddities >= len(value) && 3*letter.count(value) >= len(value) && blank.count(value) == 0 && !isPattern
}

// isCamelCase reports whether letters read as words that were run together.
func isCamelCase(value []byte) bool {
	return upper.hasAll(value) || 3*upper.count(value) <= len(value)
}

func isKeyword(value []byte) bool {
	return isOneOf(strings.ToLower(string(value)), "true false null none nil void undefined empty unset default required optional include omit same-origin "+
		"string number boolean object unknown never bytes text input value example missing invalid incorrect expired enabled disabled "+
		"inherit read write secure sensitive encrypted amd64 arm64 i386 latest workspace:*")
}

// isConstant recognises a short hexadecimal number, a version or a range of them, an OID, a date, an escape, and a Windows path.
func isConstant(value []byte) bool {
	unprefixed := bytes.TrimLeft(value, "^~<>=v")
	number := unprefixed[:(digit | dot).prefixLen(unprefixed)]
	isVersion := dot.count(number) > 1 || dot.count(number) == 1 && len(unprefixed) < len(value) && len(number) == len(unprefixed)
	isDate := len(value) >= 10 && (digit | dash).hasAll(value[:10]) && value[4] == '-' && value[7] == '-'
	return isVersion || isDate || hasAnyPrefix(value, "0x") && len(value) <= 10 || hasAnyPrefix(value, `\`) || hasAnyPrefix(value[1:], `:\`)
}

// namesSecret reports whether a value is one more name, as in password: "new_password". People do choose "my_secret_password".
func namesSecret(value []byte) bool {
	text := strings.ToLower(string(value))
	if len(text) >= 64 || hasAnyPrefix([]byte(text), "my", "super") {
		return false
	}
	if lower.hasAll(value) {
		return isOneOf(text, "password passwd passphrase secret token key credentials")
	}
	for word := range strings.FieldsSeq("pass secret token key credential pwd") {
		if strings.Contains(text, word) {
			return true
		}
	}
	return false
}

// refersElsewhere recognises a template, an address, and a value that is cut short or masked already.
func refersElsewhere(value []byte) bool {
	opens := func(start, end string) bool {
		_, rest, found := bytes.Cut(value, []byte(start))
		return found && (bytes.Contains(rest, []byte(end)) || len(value) < 12 || !looksScrambled(value))
	}
	return opens("${", "}") || opens("{{", "}}") || bytes.Contains(value, []byte("***")) ||
		hasAnyPrefix(value, "http://", "https://", "arn:") || hasAnySuffix(value, "...", "…")
}

// splitName cuts the identifier, with any sigil, off the start of a value.
func splitName(value []byte) (name, rest []byte) {
	end := len(value) - len(bytes.TrimLeft(value, "$#@"))
	end += (alnum | underscore).prefixLen(value[end:])
	return value[:end], value[end:]
}

// isExpression recognises a call, an index, a field of an object, and an operator in front of a name.
func isExpression(value []byte) bool {
	hasOperator := hasAnyPrefix(value, "!", "*", "&", "(", "[", "{", "/", ":", "+") && (alnum | underscore | dot | bracket).hasAll(value[1:]) && digit.count(value) < 2
	if hasOperator || hasAnyPrefix(value, "!!", "/^") {
		return true
	}
	name, rest := splitName(value)
	fewDigits := digit.count(rest) < 3
	switch {
	case len(rest) < 2 || digit.has(value[0]):
		return hasAnyPrefix(rest, "(", "[") || hasAnyPrefix(rest, "{", "?", "!") && digit.count(value) == 0
	case rest[0] == '.':
		return !digit.has(rest[1]) && len(name) < 24 && fewDigits
	}
	return hasAnyPrefix(rest, "(", "[", "?.", "->", "::", "||", "==", "!=") && (fewDigits || letter.hasAll(name) && len(name) > 8)
}

// isCall is the stricter test, for a value that looks scrambled: a statement's end must follow the expression.
func isCall(value []byte) bool {
	return isExpression(value) && hasAnySuffix(value, ")", "]", "(", ",", ";")
}

func hasWordAfterBracket(value []byte) bool {
	at := bytes.IndexAny(value, ")]")
	return at >= 0 && at+1 < len(value) && alnum.has(value[at+1])
}
