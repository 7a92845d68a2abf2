package shell

import (
	"path"
	"slices"
	"strings"
)

// readers print what they were asked for, and do no work of their own that the output would report on.
const readers = "cat tac nl zcat bat less more head tail sed awk cut sort uniq grep egrep rg ag find fd ls tree diff jq yq xxd od hexdump strings man " +
	"curl wget journalctl dmesg spillway"

// Reads reports whether some of a line's commands print a file or a search's results, as cat and git diff do, and whether all that print do.
// It errs towards some, and so needs no parser: a quote counts as the start of a command, as it is after sh -c.
func Reads(line string) (some, all bool) {
	some, _ = readsAmong(line, ";|&(){}'\"`\n")
	_, all = readsAmong(strings.ReplaceAll(line, ">&", ">"), ";|&()`\n")
	return some, some && all
}

func readsAmong(line, separators string) (some, all bool) {
	all = true
	for command := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		words := slices.DeleteFunc(strings.Fields(command), func(word string) bool {
			return isOneOf(word, "sudo env xargs time exec then do") || strings.Contains(word, "=") || word[0] == '-'
		})
		if len(words) == 0 {
			continue
		}
		showsRecords := slices.ContainsFunc(words[1:min(len(words), 4)], func(word string) bool { return isOneOf(word, "diff show log logs grep blame view") })
		if program := path.Base(words[0]); isOneOf(program, readers) || showsRecords && isOneOf(program, "git hg jj svn gh docker podman kubectl") {
			some = true
		} else if !isOneOf(program, "cd echo printf wc") {
			all = false
		}
	}
	return some, all
}
