#compdef spillway
# The program lists its own commands and flags. It is given only the plain words
# that lead the line: with a "--" among them, it would run what follows.
local word
local -i dashes=${words[(i)--]}
local -a asked offers
if (( dashes < CURRENT )); then
	shift dashes words
	(( CURRENT -= dashes ))
	_normal
	return
fi
for word in ${words[2,CURRENT-1]}; do
	[[ $word =~ '^[a-z]+$' ]] || break
	asked+=($word)
done
[[ $words[CURRENT] == -* ]] && asked+=(-)
offers=(${(f)"$($words[1] $asked --generate-bash-completion 2>/dev/null)"})
compadd -a offers || _files
