# The program lists its own commands and flags. It is given only the plain words
# that lead the line: with a "--" among them, it would run what follows.
function __spillway_offers
    set -l words (commandline -opc)
    contains -- -- $words; and return
    set -l asked
    for word in $words[2..]
        string match -qr -- '^[a-z]+$' $word; or break
        set -a asked $word
    end
    string match -q -- '-*' (commandline -ct); and set -a asked -
    $words[1] $asked --generate-bash-completion 2>/dev/null
end

complete -c spillway -a '(__spillway_offers)'
