package mask

import (
	"bytes"
	"strings"
)

const (
	userName = base64URL | dot | plus | equals | symbol | bracket | nonASCII
	password = userName | colon | slash // people do not escape theirs
)

const urlTrigger = "://"

func urlRules() []*rule {
	return []*rule{{trigger: urlTrigger, first: urlPassword}, {trigger: `:\/\/`, first: urlPassword}}
}

// urlPassword matches the password in scheme://user:password@host.
func urlPassword(c *cursor) step {
	c.accept("://", `:\/\/`)
	if c.sees("[") { // an IPv6 address
		return nil
	}
	user := c.run(userName)
	if c.sees("://") || c.sees(`:\/`) || !c.accept(":") || bytes.ContainsAny(user, "?#") {
		return nil
	}
	start := c.mark()
	isDrive := len(user) == 1 && c.sees("/")
	isPort := len(c.run(digit)) > 0 && strings.IndexByte("/?#,;|)]'", c.peek()) >= 0
	if isDrive || isPort {
		return nil
	}
	// In git@host:team/repo@v1 the user has been named, and a path follows.
	end := passwordEnd(c, !bytes.Contains(user, []byte("@")))
	if end > start && !isPlaceholder(c.text[start:end]) && !isManualsExample(user, c.text[start:end]) {
		if c.pos = end; end-start > 3 || !c.sees("@example.") {
			c.hide(start)
		}
	}
	return nil
}

// isManualsExample recognises user:password, as manuals spell it.
func isManualsExample(user, password []byte) bool {
	return (len(user) == 0 || isOneOf(string(user), "user username")) && isOneOf(string(password), "pass password")
}

// passwordEnd returns the position of the last @ before the URL's path, or zero.
func passwordEnd(c *cursor, slashes bool) int {
	end := 0
	for b := c.peek(); (password.has(b) || b == '\'' && end == 0) && !c.sees("://"); b = c.peek() {
		switch {
		case end > 0 && (b == '/' || b == '=' || b == ','), b == '/' && !slashes: // past the host
			return end
		case c.sees("/@"), c.sees("@sha256:"): // an npm scope, an image's digest
			return end
		case b == '@':
			end = c.pos
		}
		c.pos++
	}
	return end
}
