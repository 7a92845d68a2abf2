package mask

import "bytes"

// A key with no END line is over after this much text without any of its body.
// That leaves room for armour headers, and for a few lines of other output.
const (
	maxIdleLines = 8
	maxIdleBytes = 2048
)

func privateKeyRules() []*rule {
	return []*rule{{trigger: "BEGIN ", first: keyHeader}}
}

// keyHeader matches the first line of a PEM, OpenSSH, SSH2 or PGP private key.
func keyHeader(c *cursor) step {
	if !hasAnySuffix(c.behind(), "--", "-- ") {
		return nil
	}
	c.accept("BEGIN ")
	label := c.run(upper | digit | blank)
	if !bytes.Contains(label, []byte("PRIVATE KEY")) || len(c.run(dash)) == 0 {
		return nil
	}
	return keyBody{inDiff: bytes.Contains(c.behind(), []byte("\n+")), unbroken: true, column: -1}.next
}

// A keyBody reads a key word by word, a word being a run of base64. It hides
// those that are the key's, and leaves what a logger or a quoting has put around
// them. It is a value, so that a step that runs again starts from the same state.
type keyBody struct {
	inDiff   bool // a plus sign that starts a line is the diff's
	started  bool // some of the body has been seen
	unbroken bool // only white space since the header or the last of the body
	adjacent bool // no word or line end since the last of the body
	word     int  // how many words of this line have passed
	column   int  // which word of its line the last of the body was, or -1
	width    int  // and how long

	idleLines, idleBytes int
}

func (k keyBody) next(c *cursor) step {
	switch {
	case c.atEnd(), k.idleLines > maxIdleLines, k.idleBytes > maxIdleBytes:
		return nil
	case c.accept("\n"):
		k.idleLines++
		k.word, k.adjacent = 0, false
	case c.accept(`\n`, `\\n`, "%0A", "&#10;", "&#xA;"):
		if !c.sees(`"`) && !c.sees("'") { // else the rest of a record follows, not the next line
			k.word, k.adjacent = 0, false
		}
	case c.acceptColour(), c.accept(" ", "\t", "\r", `\r`, `\t`, `\\r`):
	case k.inDiff && hasAnySuffix(c.behind(), "\n") && c.accept("+"):
	case c.accept("-END ", "- END "), c.sees("-BEGIN "):
		return nil
	case base64Std.has(c.peek()), c.sees(`\/`), c.sees(`\u002B`):
		k.readWord(c)
	default:
		c.pos++
		k.unbroken = false
	}
	if len(c.hidden) == 0 {
		k.idleBytes += c.pos - c.start
	}
	return k.next
}

func (k *keyBody) readWord(c *cursor) {
	start := c.mark()
	for c.run(base64Std); c.accept(`\/`, `\u002B`); { // as some JSON encoders write / and +
		c.run(base64Std)
	}
	c.run(equals)
	if k.isBody(c, c.text[start:c.pos]) {
		c.hide(start)
		*k = keyBody{inDiff: k.inDiff, started: true, unbroken: true, adjacent: true, word: k.word, column: k.word, width: c.pos - start}
	} else {
		k.unbroken, k.adjacent = false, false
		if k.word == k.column {
			k.column = -1
		}
	}
	k.word++
}

func (k *keyBody) isBody(c *cursor, word []byte) bool {
	inPlace := k.word == k.column
	switch {
	case len(word) >= 60 && (looksEncoded(word) || upper.hasAll(word)), // zeros encode as AAAA
		len(word) >= 40 && looksEncoded(word) && digit.count(word) > 0,
		len(word) >= 16 && k.unbroken && upper.count(word) > 0 && !isPath(word) && endsLine(c):
		return true
	case len(word) == 1: // such as the plus sign that joins strings
		return false
	case !k.started:
		return len(word) >= 8 && k.unbroken && seesFooter(c, 1, 0)
	case inPlace && len(word) == k.width,
		(inPlace || k.adjacent || len(word) >= 16) && len(word) >= 8 && looksEncoded(word):
		return true
	}
	// The last line may be as short as an ordinary word, and PGP puts a checksum after it.
	return k.adjacent && seesFooter(c, 1, 0) || inPlace && seesFooter(c, 2, maxIdleBytes)
}

func endsLine(c *cursor) bool {
	b := c.peek()
	return b == '\n' || b == '\r' || b == '\\' || b == 0
}

// seesFooter looks for END before so many line ends and letters have passed.
func seesFooter(c *cursor, lines, letters int) bool {
	start := c.mark()
	defer func() { c.pos = start }()
	for c.pos-start < maxIdleBytes && lines >= 0 && letters >= 0 && !c.atEnd() {
		switch {
		case c.sees("-END "), c.sees("- END "):
			return true
		case c.accept("\n"):
			lines--
		case c.accept(`\n`, `\r`), c.acceptColour():
		default:
			if letter.has(c.peek()) {
				letters--
			}
			c.pos++
		}
	}
	return false
}
