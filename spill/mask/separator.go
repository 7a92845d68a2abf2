package mask

// A separator is what stands between a name and its value.
type separator struct {
	assigns bool   // a colon or an equals sign
	lists   bool   // a comma, as between a function's arguments
	equals  bool   // an equals sign alone
	spaced  bool   // white space is part of it
	quote   string // what opens the value, and so closes it
}

// tight reports whether the separator is as in name=value.
func (s separator) tight() bool { return s.equals && !s.spaced }

// acceptSeparator passes the punctuation with which HTTP, JSON, YAML and the
// printed maps of common languages lead from a name to its value.
func acceptSeparator(c *cursor) separator {
	var s separator
	inList := false // pretty-printed JSON breaks the line after a bracket
	for {
		open := s.assigns || s.lists
		start := c.pos
		switch {
		case len(c.run(blank)) > 0:
			s.spaced = true
		case c.acceptColour():
		case c.accept(`"`, `'`, "`", `\"`, `\'`, `\\\"`, "&quot;"):
			if s.quote != "" {
				return separator{} // the string ended, and code follows
			}
			if open {
				s.quote = string(c.text[start:c.pos])
			}
		case s.quote != "":
			if !s.lists || !c.accept(`value"`, `value'`, `value\"`) { // {"name": ..., "value": ...}
				return s
			}
			s = separator{}
		case !s.assigns && c.accept("=>", ":=", ":", "="):
			s.assigns, s.equals = true, c.pos == start+1 && c.text[start] == '='
		case !open && c.accept(","):
			s.lists = true
		case !open && c.accept("]"):
		case open && c.accept("[]string{", "["):
			inList = true
		case open && c.accept(`b'`, `b"`):
			s.quote = string(c.text[c.pos-1 : c.pos])
		case inList && c.accept("\n", "\r"):
		default:
			return s
		}
	}
}
