package mask

import "strings"

// A word is one of a command line's, without its quotes. It stands at line[from:to].
type word struct {
	text     string
	from, to int
	// expands is set if the shell would put something else in its place, and first if it starts a command.
	expands, first bool
	// isDocument is set for the whole body of a here-document.
	isDocument bool
}

// splitWords is as much of a shell's reading as it takes to find flags and their values. It never fails.
func splitWords(line string) (words []word) {
	var text []byte
	var quote byte
	var delimiters []string // of the here-documents that start on the next line
	w := word{first: true}
	for i := 0; i <= len(line); i++ {
		b := byte('\n')
		if i < len(line) {
			b = line[i]
		}
		switch {
		case i == len(line) || quote == 0 && strings.IndexByte(" \t\n;&|()<>", b) >= 0:
			if w.text, w.to = string(text), i; len(text) > 0 {
				if before := strings.TrimRight(line[:w.from], " "); strings.HasSuffix(before, "<<") && !strings.HasSuffix(before, "<<<") {
					delimiters = append(delimiters, strings.TrimPrefix(w.text, "-"))
				}
				words, w.first = append(words, w), false
			}
			for ; b == '\n' && i < len(line) && len(delimiters) > 0; delimiters = delimiters[1:] {
				body := hereDocument(line, i+1, delimiters[0])
				words, i = append(words, body), max(i, body.to-1)
			}
			text, w = text[:0], word{from: i + 1, first: w.first || b != ' ' && b != '\t'}
		case b == quote:
			quote = 0
		case quote == 0 && (b == '\'' || b == '"'):
			quote = b
		case b == '\\' && i+1 < len(line) && (quote == 0 || quote == '"' && strings.IndexByte("$`\"\\\n", line[i+1]) >= 0):
			if i++; line[i] != '\n' {
				text = append(text, line[i])
			}
		default:
			w.expands = w.expands || quote != '\'' && (b == '$' || b == '`')
			text = append(text, b)
		}
	}
	return words
}

// hereDocument returns the lines from an offset up to the delimiter's.
func hereDocument(line string, from int, delimiter string) word {
	to := from
	for bodyLine := range strings.Lines(line[from:]) {
		if strings.TrimSpace(bodyLine) == delimiter {
			break
		}
		to += len(bodyLine)
	}
	return word{text: line[from:to], from: from, to: to, first: true, isDocument: true}
}
