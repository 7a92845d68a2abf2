package mask

import (
	"path"
	"slices"
	"strings"
)

// A word is one of a command line's, without its quotes. It stands at line[from:to].
type word struct {
	text     string
	from, to int
	// expands is set if the shell would put something else in its place, and first if it starts a command.
	expands, first bool
}

// splitWords is as much of a shell's reading as it takes to find flags and their values. It never fails.
func splitWords(line string) (words []word) {
	var text []byte
	var quote byte
	w := word{first: true}
	for i := 0; i <= len(line); i++ {
		b := byte('\n')
		if i < len(line) {
			b = line[i]
		}
		switch {
		case i == len(line) || quote == 0 && strings.IndexByte(" \t\n;&|()<>", b) >= 0:
			if w.text, w.to = string(text), i; len(text) > 0 {
				words, w.first = append(words, w), false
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

// A commandValue is something in a command line that is a secret or, if it has a name, may be one.
type commandValue struct {
	name, value string
	// setsVariable is false for a NAME=value that is only text to some program.
	setsVariable bool
	in           word
}

// readCommand finds the values in a line, and in any line that is quoted within it, as for sh -c or ssh.
func readCommand(line string) (found []commandValue) {
	if !strings.ContainsAny(line, "-=") {
		return nil
	}
	var programs []string // every word so far of the command, since sudo or docker exec may come first
	assigning := false
	words := splitWords(line)
	for i, w := range words {
		if w.first {
			programs, assigning = nil, true
		}
		name, value, assigns := strings.Cut(w.text, "=")
		assigns = assigns && (line[w.from] != '\'' && line[w.from] != '"' || !strings.Contains(value, " ")) // or else it is a quoted line
		if assigns = assigns && isIdentifier(name); assigns && !w.expands {
			found = append(found, commandValue{name, value, assigning, w})
		}
		assigning = assigning && assigns || isOneOf(w.text, "env export sudo -e --env --build-arg make")
		if value, ok := flagValue(programs, words[i:]); ok {
			found = append(found, value)
		}
		if strings.ContainsAny(w.text, " \n") && w.text != line {
			for _, inner := range readCommand(w.text) {
				inner.in, inner.setsVariable = w, inner.setsVariable && i > 0 && strings.HasSuffix(words[i-1].text, "c")
				found = append(found, inner)
			}
		}
		if len(programs) < 32 {
			programs = append(programs, path.Base(w.text))
		}
	}
	return found
}

func isOneOf(text, list string) bool {
	for choice := range strings.FieldsSeq(list) {
		if choice == text {
			return true
		}
	}
	return false
}

// flagValue returns the secret that the first of the words gives, as a flag, to a command that began with the words in programs.
func flagValue(programs []string, words []word) (found commandValue, ok bool) {
	if found.in = words[0]; len(found.in.text) < 2 || found.in.text[0] != '-' {
		return found, false
	}
	runs := func(names string) bool {
		return slices.ContainsFunc(programs, func(program string) bool { return isOneOf(program, names) })
	}
	flag, value, attached := strings.Cut(found.in.text, "=")
	if short := shortSecretFlag(runs); short != "" && strings.HasPrefix(found.in.text, short) {
		flag, value, attached = short, found.in.text[2:], len(found.in.text) > 2
	} else if runs("curl") && flag[1] != '-' { // as in -sSu USER:PASSWORD, or -uUSER:PASSWORD
		if rest := strings.TrimLeft(found.in.text[1:], "fiIkLsSv"); rest != "" {
			flag, value, attached = "-"+rest[:1], rest[1:], len(rest) > 1
		}
	}
	// MySQL's clients ask for a password that is not attached to its flag.
	if !attached && len(words) > 1 && !words[1].first && !strings.HasPrefix(words[1].text, "-") && !(runs(mysqlClients) && isOneOf(flag, "-p --password")) {
		found.in, value = words[1], words[1].text
	}
	switch name := strings.TrimLeft(flag, "-"); {
	case isOneOf(flag, "-H --header"):
		value = headerSecret(value)
	case runs("curl") && isOneOf(flag, "-u -U --user --proxy-user"), runs("http https xh") && isOneOf(flag, "-a --auth"):
		_, value, _ = strings.Cut(value, ":")
	case flag == shortSecretFlag(runs):
	case !isSecretFlag(name), strengthOf(name) == weak && !isGenerated([]byte(value)):
		value = ""
	}
	found.value = value
	return found, value != "" && !found.in.expands && !isPlaceholder([]byte(value)) && !isPath([]byte(value))
}

const mysqlClients = "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mariadb mariadb-dump mariadb-admin"

// shortSecretFlag is the one-letter flag by which a well-known program takes a password.
func shortSecretFlag(runs func(names string) bool) string {
	switch {
	case runs(mysqlClients + " mongo mongosh mongodump mongorestore 7z 7za"), runs("login"), runs("sshpass") && !runs("ssh scp sftp rsync"):
		return "-p"
	case runs("redis-cli valkey-cli"):
		return "-a"
	case runs("sqlcmd bcp zip unzip"):
		return "-P"
	case runs("ldapsearch ldapadd ldapmodify ldapwhoami"):
		return "-w"
	}
	return ""
}

// isSecretFlag leaves out switches such as --no-password and --password-stdin, after which comes some other argument.
func isSecretFlag(name string) bool {
	words := nameWords(name)
	return len(name) > 2 && len(words) > 0 && !isOneOf(words[0], "NO ASK USE WITH SHOW SKIP ALLOW") && strengthOf(name) != none
}

// headerSecret returns the credential in a header such as "X-Api-Key: VALUE", or "".
func headerSecret(header string) string {
	name, value, _ := strings.Cut(header, ":")
	if value = strings.TrimSpace(value); strings.HasSuffix(strings.ToLower(name), "authorization") {
		if scheme, rest, _ := strings.Cut(value, " "); isScheme([]byte(scheme)) {
			return rest
		}
		return value
	}
	if strengthOf(name) == none {
		return ""
	}
	return value
}

// isOrdinaryArgument reports whether a password is too like ordinary text to be masked wherever it appears.
func isOrdinaryArgument(value string) bool {
	v := []byte(value)
	return len(v) < 6 || len(v) < minWord && (isWord(v) || digit.hasAll(v))
}

// Command returns a command line with its secrets masked. Where a flag gives one, it is masked there however short it is.
func Command(line string, secrets Secrets) string {
	masked := []byte(String(line, secrets, All))
	for _, found := range readCommand(line) {
		if found.name != "" && (strengthOf(found.name) != strong || isPlaceholder([]byte(found.value))) {
			continue
		}
		from, to := found.in.from, found.in.to
		if at := strings.LastIndex(line[from:to], found.value); at >= 0 { // otherwise escapes are in the way, and the whole word goes
			from, to = from+at, from+at+len(found.value)
		}
		overwrite(masked[from:to])
	}
	return string(masked)
}
