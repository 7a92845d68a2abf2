# shellcheck shell=bash
# The program lists its own commands and flags. It is given only the plain words
# that lead the line: with a "--" among them, it would run what follows.
_spillway() {
	local word current=${COMP_WORDS[COMP_CWORD]} asked=()
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word == -- ]] && return
	done
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word =~ ^[a-z]+$ ]] || break
		asked+=("$word")
	done
	[[ $current == -* ]] && asked+=(-)
	mapfile -t COMPREPLY < <(compgen -W "$("$1" "${asked[@]}" --generate-bash-completion 2>/dev/null)" -- "$current")
}
complete -o default -F _spillway spillway
