package mask

import (
	"bytes"
	"slices"
	"strings"
)

const credential = base64URL | base64Std | dot | colon | equals | symbol

func headerRules() []*rule {
	return []*rule{{trigger: "authorization", anyCase: true, first: authorization}, {trigger: "cookie", anyCase: true, first: cookies}}
}

// authorization matches the value of an Authorization header, whatever stands
// before that word. The scheme stays visible.
func authorization(c *cursor) step {
	c.pos += len("authorization")
	onWire := c.sees(":") && (len(c.behind()) == 0 || hasAnySuffix(c.behind(), "\n", "> ", `"`, "'", "Proxy-"))
	sep := acceptSeparator(c)
	if !sep.assigns && !sep.lists {
		return nil
	}
	start := c.mark()
	word := c.run(credential)
	if isScheme(word) && acceptGap(c) {
		return afterScheme(c, true)
	}
	literal := sep.quote != "" || onWire && dot.count(word) == 0 && !c.sees(",") && !c.sees(" ")
	switch {
	case !sep.assigns:
	case onWire && sep.quote != "" && hasAnyPrefix(word, "+", "."): // "Authorization: "+value
	case isCredential(c, word) && isBareKey(word, literal):
		return c.hideRun(start, credential)
	case upper.count(word) > 0 && (alnum | dash).hasAll(word) && acceptGap(c):
		return afterScheme(c, false)
	}
	c.pos = max(start, c.pos-lookBehind) // the word may be the next header's name
	return nil
}

func isScheme(word []byte) bool {
	return slices.ContainsFunc([]string{
		"Bearer", "Basic", "Token", "Digest", "Negotiate", "NTLM", "OAuth", "DPoP", "Hawk", "Signature",
		"ApiKey", "Api-Key", "Key", "Bot", "JWT", "SSWS", "Splunk", "SharedKey", "AWS", "AWS4-HMAC-SHA256",
	}, func(scheme string) bool { return len(word) == len(scheme) && strings.EqualFold(string(word), scheme) })
}

// isBareKey reports whether word is a key sent with no scheme. Unless it is
// literal, in quotes or in an HTTP trace, it may be a variable's name.
func isBareKey(word []byte, literal bool) bool {
	isTime := colon.count(word) == 2 && letter.count(word) <= 2
	if isTime || isPath(word) || hasAnyPrefix(word, ":", "http://", "https://") {
		return false
	}
	if len(word) >= 12 && looksRandom(word) {
		return true
	}
	return literal && (len(word) >= 20 || len(word) >= 8 && (digit.count(word) > 0 || looksEncoded(word)))
}

// acceptGap passes the spaces after a scheme, and any colours among them.
func acceptGap(c *cursor) bool {
	spaced := false
	for c.acceptColour() || len(c.run(blank)) > 0 {
		spaced = spaced || blank.has(c.text[c.pos-1])
	}
	return spaced
}

// afterScheme hides the credential or the parameters that follow a scheme. An
// unknown scheme may be a word of prose, so what follows it must look generated.
func afterScheme(c *cursor, known bool) step {
	start := c.mark()
	if known && hideParameters(c) {
		return nil
	}
	c.pos = start
	word := c.run(credential)
	generated := len(word) >= 16 && looksRandom(word) && !isPath(word)
	if isCredential(c, word) && (generated || known && len(word) >= 4 && !isProse(c, word)) {
		return c.hideRun(start, credential)
	}
	c.pos = start
	return nil
}

// isProse reports whether word, which the cursor has just passed, belongs to a
// remark such as "Bearer token is missing".
func isProse(c *cursor, word []byte) bool {
	bare := bytes.TrimRight(word, ".!?")
	return isWord(bare) && len(bare) < 16 && (len(bare) < 6 || len(bare) < len(word) || blank.has(c.peek()) ||
		slices.Contains([]string{"authentication", "credentials", "header", "missing", "required", "scheme"}, strings.ToLower(string(bare))))
}

// isCredential reports whether word, which the cursor has just passed, is a
// value rather than code or a template that gives one.
func isCredential(c *cursor, word []byte) bool {
	return !c.sees("{") && !c.sees("(") && !c.sees("[") && !isPlaceholder(word) && !hasAnySuffix(word, ":")
}

// hideParameters hides the values in a list such as Digest's, name="value", ...
// It reports whether there was one.
func hideParameters(c *cursor) bool {
	found := false
	for {
		start := c.mark()
		name := c.run(letter | underscore | dash)
		if !isParameterName(name) || !c.accept("=") {
			c.pos = start
			return found
		}
		quoted := c.accept(`"`, `\"`)
		start = c.mark()
		class := credential
		if quoted {
			class |= blank | bracket | nonASCII
		}
		value := c.run(class)
		for c.accept(";") { // AWS lists the signed headers so
			c.run(class)
		}
		// Base64 may end in an equals sign too, and a closing quote may follow that.
		if !found && (len(value) == 0 || !alnum.has(value[0]) && !isReference(value)) {
			return false
		}
		if found = true; !isPlaceholder(value) && c.peek() != '{' {
			c.hide(start)
		}
		if quoted {
			c.accept(`"`, `\"`)
		}
		if !c.accept(",") {
			return true
		}
		c.run(blank)
	}
}

func isParameterName(name []byte) bool {
	return len(name) > 0 && len(name) <= 32 && upper.count(name) <= 2
}
