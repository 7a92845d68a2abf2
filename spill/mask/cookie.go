package mask

import "bytes"

// cookies matches the values in a Cookie header, or the one that a Set-Cookie header sets. Their names stay visible.
func cookies(c *cursor) step {
	sets := hasAnySuffix(c.behind(), "Set-", "set-", "SET-")
	inEnviron := hasAnySuffix(c.behind(), "HTTP_")
	if !sets && !inEnviron && !c.startsWord() {
		return nil
	}
	before := bytes.TrimSuffix(bytes.TrimSuffix(c.behind(), []byte("Set-")), []byte("set-"))
	onWire := len(before) == 0 || hasAnySuffix(before, "\n", "> ", "< ")
	c.pos += len("cookie")
	if sep := acceptSeparator(c); !sep.assigns && (!sep.lists || sep.quote == "") || sep.equals && !inEnviron {
		return nil
	}
	return cookiePair(sets, onWire)
}

// cookiePair reads one name=value, and goes on to the next unless only is set. Outside an HTTP
// trace, a value that is a word or very short is taken for an example.
func cookiePair(only, onWire bool) step {
	return func(c *cursor) step {
		const value = credential | nonASCII
		if len(c.run(base64URL|dot|symbol)) == 0 || !c.accept("=") {
			return nil
		}
		quoted := c.accept(`"`, `\"`)
		start := c.mark()
		for c.run(value); !c.sees("{") && c.accept("&"); {
			c.run(value)
		}
		text := c.text[start:c.pos]
		example := !onWire && (len(text) < 4 || (letter|slash|equals).hasAll(text) && len(text) < 16 && !looksRandom(text))
		if !example && !isPlaceholder(text) && isCredential(c, text) && (!quoted || !hasAnyPrefix(text, "+")) {
			if rest := c.hideRun(start, value); rest != nil {
				return rest
			}
		}
		if quoted {
			c.accept(`"`, `\"`)
		}
		if only || !c.accept("; ", ";") {
			return nil
		}
		return cookiePair(false, onWire)
	}
}
