package mask

import "bytes"

// How far from its start one step can see.
const (
	lookBehind = 32
	lookAhead  = 16 << 10
)

// A cursor lets a step read as if the whole stream were there. When the step
// touches the end of the input so far, the cursor is starved: what the step did
// is discarded, and it runs again later.
//
// A step may hide from, or go back to, only a position that mark gave it. So
// the text before its first mark is public, and need not wait for the rest.
type cursor struct {
	text    []byte // ends where the step's sight does
	start   int
	pos     int
	growing bool // more input would lengthen text
	starved bool
	hold    int // the first mark or, with none, where the cursor starved
	hidden  []stretch
}

type stretch struct{ start, end int }

func (c *cursor) reset(window []byte, start int, last bool) {
	c.text = window[:min(len(window), start+lookAhead)]
	c.start, c.pos, c.hold = start, start, len(c.text)
	c.growing, c.starved = !last && len(window) < start+lookAhead, false
	c.hidden = c.hidden[:0]
}

func (c *cursor) mark() int {
	c.hold = min(c.hold, c.pos)
	return c.pos
}

// hide masks the text from a mark to the cursor.
func (c *cursor) hide(mark int) {
	if mark < c.pos {
		c.hidden = append(c.hidden, stretch{mark, c.pos})
	}
}

// hideRun masks from a mark to the cursor, which has just passed a run of
// class. If the run goes on out of sight, it returns a step for the rest.
func (c *cursor) hideRun(mark int, class class) step {
	c.hide(mark)
	if !c.atHorizon() {
		return nil
	}
	return func(c *cursor) step {
		mark := c.mark()
		c.run(class)
		return c.hideRun(mark, class)
	}
}

func (c *cursor) atHorizon() bool { return c.pos == c.start+lookAhead }

func (c *cursor) starve() {
	if c.growing {
		c.starved = true
		c.mark()
	}
}

// atEnd reports whether there is nothing more to see.
func (c *cursor) atEnd() bool {
	if c.pos < len(c.text) {
		return false
	}
	c.starve()
	return true
}

// behind returns the text just before the step's start.
func (c *cursor) behind() []byte { return c.text[max(0, c.start-lookBehind):c.start] }

// peek returns the next byte, or zero at the end.
func (c *cursor) peek() byte {
	if c.atEnd() {
		return 0
	}
	return c.text[c.pos]
}

// sees reports whether s comes next.
func (c *cursor) sees(s string) bool {
	rest := c.text[c.pos:]
	if len(rest) >= len(s) {
		return rest[0] == s[0] && string(rest[:len(s)]) == s
	}
	if string(rest) == s[:len(rest)] {
		c.starve()
	}
	return false
}

// accept passes the first of the choices that comes next.
func (c *cursor) accept(choices ...string) bool {
	for _, s := range choices {
		if c.sees(s) {
			c.pos += len(s)
			return true
		}
	}
	return false
}

// run passes, and returns, the bytes of class that come next.
func (c *cursor) run(class class) []byte {
	rest := c.text[c.pos:]
	run := rest[:class.prefixLen(rest)]
	c.pos += len(run)
	c.atEnd()
	return run
}

// acceptColour passes one terminal control sequence, raw or escaped.
func (c *cursor) acceptColour() bool {
	if b := c.peek(); b != '\x1b' && b != '\\' {
		return false
	}
	if !c.accept("\x1b[", `\u001b[`, `\u001B[`, `\x1b[`, `\033[`, `\e[`) {
		return false
	}
	for c.run(digit); c.accept(";"); {
		c.run(digit)
	}
	if letter.has(c.peek()) {
		c.pos++
	}
	return true
}

// startsWord reports whether the step starts a word. The letter or digit that
// ends an escape, as in \n, %20 or ESC[1m, is no part of one.
func (c *cursor) startsWord() bool {
	before := c.behind()
	if len(before) == 0 || !alnum.has(before[len(before)-1]) {
		return true
	}
	for _, escape := range []struct {
		lead string
		size int
	}{{`\`, 2}, {"%", 3}, {"%25", 5}, {`\x`, 4}, {`\u`, 6}, {"\x1b(", 3}} {
		if i := len(before) - escape.size; i >= 0 && bytes.HasPrefix(before[i:], []byte(escape.lead)) {
			return true
		}
	}
	return bytes.HasSuffix(bytes.TrimRight(before[:len(before)-1], "0123456789;?"), []byte("["))
}
