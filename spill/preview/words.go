package preview

import (
	"slices"
	"sync"
)

// word is a word's stem or a phrase, in lower case and at least four bytes long.
type word struct {
	text string
	cue  cues
}

// The vocabulary is that of programs at large: none of it belongs to one tool.
func vocabulary() []word {
	return slices.Concat(
		wordsFor(erred, "error", "err!", "critical", "fehler", "erreur", "błąd", "ошибка", "错误", "エラー", "오류"),
		wordsFor(failed, "fail"),
		wordsFor(thrown, "exception", "traceback", "fatal", "panic", "abort", "crash"),
		wordsFor(fault,
			"no such", "not found", "denied", "refused", "timed out", "undefined reference", "undefined symbol",
			"segmentation fault", "segfault", "core dumped", "killed", "out of memory", "no space left",
			"stack overflow", "deadlock", "data race", "not ok", "assertion"),
		wordsFor(exited,
			"exit code", "exit status", "exited", "non-zero", "nonzero"),
		wordsFor(complaint,
			"cannot", "can't", "could not", "couldn't", "unable to", "does not", "doesn't", "did not", "didn't",
			"is not", "are not", "was not", "not be ", "not defined", "not installed", "not supported",
			"invalid", "illegal", "missing", "unknown", "unrecognized", "undefined", "undeclared", "unresolved",
			"unsupported", "unexpected", "mismatch", "conflict", "incorrect", "wrong", "broken", "corrupt",
			"forbidden", "unauthorized", "rejected", "exceeded", "too long", "too many", "timeout", "terminated",
			"violation", "problem", "must be", "please"),
		wordsFor(comparison,
			"expected", "actual", "received", "assert", "but got", "but was", "got:", "want", "differ"),
		wordsFor(warning,
			"warn", "deprecat"),
	)
}

func wordsFor(cue cues, texts ...string) []word {
	words := make([]word, len(texts))
	for i, text := range texts {
		words[i] = word{text, cue}
	}
	return words
}

var (
	allWords = sync.OnceValue(func() *finder { return newFinder(vocabulary()) })

	// alarmingWords are the few that can be strong evidence by themselves.
	alarmingWords = sync.OnceValue(func() *finder {
		return newFinder(slices.DeleteFunc(vocabulary(), func(w word) bool { return w.cue&(verdicts|fault) == 0 }))
	})
)
