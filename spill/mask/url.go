package mask

import "bytes"

const (
	userName = base64URL | dot | plus | equals | symbol | bracket | nonASCII
	password = userName | colon | slash // people do not escape theirs
)

func urlRules() []*rule {
	return []*rule{{trigger: "://", first: urlPassword}, {trigger: `:\/\/`, first: urlPassword}}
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
	if port := c.run(digit); len(port) > 0 && bytes.IndexByte([]byte("/?#,;|)]'"), c.peek()) >= 0 || c.sees("/") && len(user) == 1 {
		return nil // a port or a drive letter
	}
	// In git@host:team/repo@v1 the user has been named, and a path follows.
	end := passwordEnd(c, !bytes.Contains(user, []byte("@")))
	if end > start && !isPlaceholder(c.text[start:end]) {
		c.pos = end
		c.hide(start)
	}
	return nil
}

// passwordEnd returns the position of the last @ before the URL's path, or zero.
func passwordEnd(c *cursor, slashes bool) int {
	end := 0
	for b := c.peek(); (password.has(b) || b == '\'' && end == 0) && !c.sees("://"); b = c.peek() {
		switch {
		case b == '/' && (end > 0 || !slashes), c.sees("/@"), c.sees("@sha256:"), end > 0 && (b == '=' || b == ','):
			return end
		case b == '@':
			end = c.pos
		}
		c.pos++
	}
	return end
}
