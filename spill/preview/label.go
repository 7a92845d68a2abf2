package preview

import (
	"bytes"
	"strings"
	"sync"
)

// labels holds the words with which loggers and compilers rank a line. Compilers translate theirs.
var labels = sync.OnceValue(func() map[string]cues {
	labels := map[string]cues{}
	for c, words := range map[cues]string{
		chatter: "info debug trace verbose notice fine finer finest dbg inf log",
		minor: "warn warning wrn note help hint style convention refactor " +
			"warnung anmerkung attention avertissement aviso advertencia nota avviso attenzione waarschuwing ostrzeżenie предупреждение замечание 警告 경고",
		erred: "error err severe critical crit fatal fehler erreur errore erro fout błąd chyba ошибка 错误 錯誤 エラー 오류",
	} {
		for word := range strings.FieldsSeq(words) {
			labels[word] = c
		}
	}
	return labels
})

// outcomeKeys, in a name=value pair, say how a test went.
const outcomeKeys = "status state outcome result action event"

// labelCues reads the first label on a line, which outranks any word in its message. stamped says that a time came before it.
func labelCues(text []byte, stamped bool) cues {
	const labelReach = 200
	if c := outcomeCues(text); c != 0 {
		return c
	}
	for from, to := range wordsOf(text[:min(len(text), labelReach)]) {
		word, before, after := text[from:to], text[:from], text[to:]
		if hasAnyPrefix(after, "=") && isDigit(byteAt(after, 1)) && isOneOf(string(word), "level severity") {
			return numericLevel(string(word), string(after[1:skipWhile(after, 1, isDigit)]))
		}
		if c := codeCues(word, before, after); c != 0 {
			return c
		}
		var room [32]byte
		c := labels()[string(appendLower(room[:0], word[:min(len(word), len(room))]))]
		if hasAnySuffix(word, "Warning") && hasAnyPrefix(after, ":") {
			c = minor
		}
		if c == 0 {
			continue
		}
		shouted := to-from > 2 && isUpper(text[from]) && isUpper(text[to-1])
		bracketed := hasAnySuffix(before, "[", "(") && hasAnyPrefix(bytes.TrimLeft(after, " "), "]", ")")
		// Without a time before it, a shouted ERROR is a tool's own if a colon and a space follow, as for a sanitizer, or if it says where.
		isError := hasAnyPrefix(after, ": ", " in ", " at ", " collecting", " SUMMARY", "!") && !hasAnySuffix(before, ".") || len(after) == 0
		switch {
		case hasAnySuffix(before, "-", "/", "'", `"`, "`", "$") || hasAnySuffix(before, ".") && !hasAnySuffix(before, "console.") && !shouted:
		case c == minor && containsAny(after, "Sanitizer", "DATA RACE"): // these are called warnings, and fail the run
			return thrown | labelled
		case hasAnySuffix(before, "severity=", "type=", "kind="), bracketed && hasAnySuffix(before, "("):
			if c == chatter {
				return minor
			}
			return c
		case hasAnySuffix(before, "level=", "console."), bracketed, shouted && (stamped || c != erred || string(word) == "SEVERE" || !isError):
			return asLogged(c)
		case c != chatter && isDiagnosticLabel(before, after):
			return c
		case c == chatter && hasAnyPrefix(after, ":") && from == 0:
			return chatter
		}
	}
	return 0
}

// asLogged turns a label into that of a log record, where a warning is only more chatter.
func asLogged(label cues) cues {
	if label == erred {
		return erred | logged
	}
	return chatter
}

// isDiagnosticLabel recognises "warning: ", "error[E0308]", "error TS2551:", and a column of its own.
func isDiagnosticLabel(before, after []byte) bool {
	code, _, hasCode := bytes.Cut(after[:min(len(after), 12)], []byte(":"))
	return hasAnyPrefix(after, ":", "[", " :", "：") && !hasAnyPrefix(after, "::") ||
		hasCode && len(code) > 3 && isUpper(code[1]) && isDigit(code[len(code)-1]) ||
		hasAnySuffix(before, "  ") && hasAnyPrefix(after, "  ")
}

// codeCues reads a linter's code after a place, whose letter is its rank: "a.py:1:0: W0611" and "a.rb:1:1: C: ".
func codeCues(word, before, after []byte) cues {
	isCode := len(word) == 1 && hasAnyPrefix(after, ": ") || len(word) >= 4 && len(word) <= 5 && skipWhile(word, 1, isDigit) == len(word)
	if !isCode || !hasAnySuffix(before, ": ") || !isDigit(byteAt(before, len(before)-3)) {
		return 0
	}
	switch word[0] {
	case 'C', 'R', 'W', 'I', 'D', 'N':
		return minor
	case 'E', 'F':
		return erred
	}
	return 0
}

// numericLevel knows the levels of JSON loggers, from 10 to 60, and the severities of JSON lint reports, 1 and 2.
func numericLevel(name, value string) cues {
	switch {
	case name == "severity" && value == "2":
		return erred
	case name == "severity" && value == "1":
		return minor
	case value == "50" || value == "60":
		return erred | logged
	case len(value) == 2:
		return chatter
	}
	return 0
}

// outcomeCues reads a pair such as status=passed.
func outcomeCues(text []byte) cues {
	// Records of data have statuses too, so the line must be about a test.
	if bytes.IndexByte(text, '=') < 0 || containsAny(text, "level=") || !containsAny(text, "Test=", "test=", "Package=", "title=", "Title=", "fullName=", "nodeid=") {
		return 0
	}
	for from, to := range wordsOf(text[:min(len(text), pageSize)]) {
		if byteAt(text, to) != '=' || !isOneOf(strings.ToLower(string(text[from:to])), outcomeKeys) {
			continue
		}
		switch value := strings.ToLower(string(text[to+1 : skipWhile(text, to+1, isLetter)])); {
		case isOneOf(value, "pass passed skip skipped"):
			return passing
		case isOneOf(value, "run start started pause cont"):
			return passing | starts
		case isOneOf(value, "fail failed"):
			return failed | named
		}
	}
	return 0
}
