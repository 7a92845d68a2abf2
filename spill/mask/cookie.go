package mask

// cookies matches the values in a Cookie header, or the one that a Set-Cookie header sets. Their names stay visible.
func cookies(c *cursor) step {
	sets := hasAnySuffix(c.behind(), "Set-", "set-", "SET-")
	inEnviron := hasAnySuffix(c.behind(), "HTTP_")
	if !sets && !inEnviron && !c.startsWord() {
		return nil
	}
	c.pos += len("cookie")
	if sep := acceptSeparator(c); !sep.assigns && !sep.lists || sep.equals && !inEnviron {
		return nil
	}
	return cookiePair(sets)
}

// cookiePair reads one name=value, and goes on to the next unless only is set.
func cookiePair(only bool) step {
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
		if text := c.text[start:c.pos]; !isPlaceholder(text) && isCredential(c, text) && !(quoted && hasAnyPrefix(text, "+")) {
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
		return cookiePair(false)
	}
}
