package mask

import (
	"path"
	"slices"
	"strings"
)

// hideSentText masks what a command line sends to a job with `spillway job send`. That may be a password, and the
// line is recorded like any other when an agent runs it in a wrapped shell. Masked is a copy of the line.
func hideSentText(masked []byte, line string, depth int) {
	if !strings.Contains(line, "send") || depth > maxDepth {
		return
	}
	words := splitWords(line)
	for start := range words {
		if !words[start].first {
			continue
		}
		end := start + 1
		for end < len(words) && !words[end].first {
			end++
		}
		sent, readsInput := sentWords(words[start:end])
		// Any other word of the line may be what it is fed, or what a variable was set to.
		if readsInput || slices.ContainsFunc(sent, func(w word) bool { return w.expands }) {
			sent = slices.Concat(sent, words[:start], words[end:])
		}
		for _, w := range sent {
			overwrite(masked[w.from:w.to])
		}
	}
	// In a line that is quoted within this one there is no telling where the text stands, so all of that goes.
	for _, w := range words {
		if inner := []byte(w.text); w.text != line && strings.ContainsAny(w.text, " \n") {
			if hideSentText(inner, w.text, depth+1); string(inner) != w.text {
				overwrite(masked[w.from:w.to])
			}
		}
	}
}

// sentWords returns the operands after the job's id, if a command is `spillway job send`, and whether it sends its standard input.
func sentWords(command []word) (sent []word, readsInput bool) {
	at := slices.IndexFunc(command, func(w word) bool { return w.text == "send" })
	if at < 0 || !slices.ContainsFunc(command[:at], func(w word) bool { return w.text == "job" }) ||
		!slices.ContainsFunc(command[:at], func(w word) bool { return path.Base(w.text) == "spillway" || w.expands }) {
		return nil, false
	}
	hasJob := false
	for i := at + 1; i < len(command); i++ {
		switch text := command[i].text; {
		case isOneOf(text, "--until --wait --timeout --offset --session --max-output-size"):
			i++
		case text == "-":
			readsInput = true
		case text == "--key" && i+1 < len(command) && len(command[i+1].text) > 1:
			i++
		case isOneOf(text, "--key --eof --no-newline --json --"):
		case hasJob:
			sent = append(sent, command[i])
		default:
			hasJob = true
		}
	}
	return sent, readsInput
}
