package mask

import (
	"path"
	"slices"
	"strings"
)

// A commandValue is something in a command line that is a secret or, if it has a name, may be one.
type commandValue struct {
	name, value string
	// isText is set if it is only text to some program, as in a message or a here-document, and not a flag or a variable in use.
	isText bool
	in     word
}

const (
	// launchers run another program, whose name is among their arguments.
	launchers = "sudo doas env exec command time timeout nohup nice xargs watch eval su ssh sshpass docker podman docker-compose kubectl oc " +
		"if while until then else do ! {"
	// searchers take a flag's name as something to look for.
	searchers    = "grep egrep fgrep rg ag ack"
	mysqlClients = "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mariadb mariadb-dump mariadb-admin"
	// loginClients take a password as `PROGRAM login -p PASSWORD`.
	loginClients = "docker podman buildah skopeo nerdctl helm oras crane oc az cf"

	// maxDepth is how far lines are read that are quoted within one another.
	maxDepth = 4
)

// programs holds the names that a command may be running, in order.
type programs []string

func (p programs) include(names string) bool {
	return slices.ContainsFunc(p, func(program string) bool { return isOneOf(program, names) })
}

// readCommand finds the values in a line, and in any line that is quoted within it, as for sh -c or ssh.
func readCommand(line string, depth int) (found []commandValue) {
	if !strings.ContainsAny(line, "-=") || depth > maxDepth {
		return nil
	}
	var running programs
	var assigning, flagsEnded bool
	words := splitWords(line)
	for i, w := range words {
		if w.first {
			running, assigning, flagsEnded = nil, true, false
		}
		launching, previous := len(running) > 0 && isOneOf(running[0], launchers), words[max(0, i-1)].text
		name, value, assigns := strings.Cut(w.text, "=")
		isQuotedLine := w.isDocument || strings.Contains(value, " ") && (line[w.from] == '\'' || line[w.from] == '"')
		if assigns = assigns && isIdentifier(name) && !isQuotedLine; assigns && !w.expands {
			found = append(found, commandValue{name, value, !assigning, w})
		}
		assigning = assigning && assigns || isOneOf(w.text, "env export sudo -e --env --build-arg make")
		if value, ok := running.flagValue(words[i:]); ok && !flagsEnded {
			found = append(found, value)
		}
		if strings.ContainsAny(w.text, " \n") && w.text != line {
			isRun := !w.isDocument && (launching || strings.HasPrefix(previous, "-") && strings.HasSuffix(previous, "c"))
			for _, inner := range readCommand(w.text, depth+1) {
				if w.isDocument { // its text is the line's own, so the offsets carry over
					inner.in.from, inner.in.to = inner.in.from+w.from, inner.in.to+w.from
				} else {
					inner.in = w
				}
				inner.isText = inner.isText || !isRun
				found = append(found, inner)
			}
		}
		flagsEnded = flagsEnded || !launching && (w.text == "--" || running.include(searchers))
		const mostPrograms = 32
		if !assigns && (len(running) == 0 || launching && previous != "--name" || w.text == "login") && len(running) < mostPrograms {
			running = append(running, path.Base(w.text))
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

// flagValue returns the secret that the first of the words gives, if that is a flag.
func (p programs) flagValue(words []word) (found commandValue, ok bool) {
	if found.in = words[0]; len(found.in.text) < 2 || found.in.text[0] != '-' || found.in.isDocument {
		return found, false
	}
	flag, value, attached := strings.Cut(found.in.text, "=")
	if short := p.passwordFlag(); short != "" && strings.HasPrefix(found.in.text, short) {
		flag, value, attached = short, found.in.text[2:], len(found.in.text) > 2
	} else if p.include("curl") && flag[1] != '-' { // as in -sSu USER:PASSWORD, or -uUSER:PASSWORD
		if rest := strings.TrimLeft(found.in.text[1:], "fiIkLsSv"); rest != "" {
			flag, value, attached = "-"+rest[:1], rest[1:], len(rest) > 1
		}
	}
	// MySQL's clients ask for a password that is not attached to its flag.
	asks := p.include(mysqlClients) && isOneOf(flag, "-p --password")
	if !attached && !asks && len(words) > 1 && !words[1].first && !strings.HasPrefix(words[1].text, "-") {
		found.in, value = words[1], words[1].text
	}
	found.value = p.secretIn(flag, value)
	found.isText = p.include("curl") && isOneOf(flag, "-b --cookie") // an agent may be debugging with that
	expands := found.in.expands && strings.ContainsAny(found.value, "$`")
	return found, found.value != "" && !expands && !isPlaceholder([]byte(found.value)) && !isPath([]byte(found.value))
}

// secretIn returns the part of a flag's value that is secret, or "".
func (p programs) secretIn(flag, value string) string {
	switch name := strings.TrimLeft(flag, "-"); {
	case isOneOf(flag, "-H --header"):
		return headerSecret(value)
	case p.include("curl") && isOneOf(flag, "-u -U --user --proxy-user"), p.include("http https xh") && isOneOf(flag, "-a --auth"):
		user, password, found := strings.Cut(value, ":")
		if found && password == "" && isGenerated([]byte(user)) { // some services take their key as the user
			return user
		}
		return password
	case p.include("curl") && isOneOf(flag, "-b --cookie"):
		_, cookies, _ := strings.Cut(value, "=")
		return cookies
	case p.include("openssl") && isOneOf(flag, "-pass -passin -passout -password"):
		_, password, _ := strings.Cut(value, "pass:")
		return password
	case flag == p.passwordFlag():
		if isPorts := (digit | colon | dot).hasAll([]byte(value)) && strings.Contains(value, ":"); isPorts {
			return ""
		}
	case name == "secret": // this one more often names a secret that is kept elsewhere
		if !isMixed([]byte(value)) || strings.Contains(strings.TrimRight(value, "="), "=") {
			return ""
		}
	case !isSecretFlag(name), strengthOf(name) == weak && !isGenerated([]byte(value)):
		return ""
	}
	return value
}

// passwordFlag is the one-letter flag by which a well-known program takes a password.
func (p programs) passwordFlag() string {
	switch {
	case p.include(mysqlClients + " mongo mongosh mongodump mongorestore 7z 7za"),
		p.include("login") && p.include(loginClients), p.include("sshpass") && !p.include("ssh scp sftp rsync"):
		return "-p"
	case p.include("redis-cli valkey-cli"):
		return "-a"
	case p.include("sqlcmd bcp zip unzip"):
		return "-P"
	case p.include("ldapsearch ldapadd ldapmodify ldapwhoami"):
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
	for _, found := range readCommand(line, 0) {
		if found.isSecret() {
			from, to := found.span(line)
			overwrite(masked[from:to])
		}
	}
	hideSentText(masked, line, 0)
	return string(masked)
}

// isSecret leaves a variable to the masker unless it is a password, and takes a flag in mere text for prose unless its value is no word.
func (v commandValue) isSecret() bool {
	if v.name == "" {
		return !v.isText || isMixed([]byte(v.value))
	}
	return strengthOf(v.name) == strong && !isPlaceholder([]byte(v.value))
}

// span says where the value stands in its line. If escapes are in the way, that is its whole word.
func (v commandValue) span(line string) (from, to int) {
	if at := strings.LastIndex(line[v.in.from:v.in.to], v.value); at >= 0 {
		return v.in.from + at, v.in.from + at + len(v.value)
	}
	return v.in.from, v.in.to
}

// traceRules match the passwords in the commands that a shell prints under set -x.
func traceRules() (rules []*rule) {
	for program := range strings.FieldsSeq("curl mysql mariadb mongo redis-cli sshpass docker podman openssl") {
		rules = append(rules, &rule{trigger: "+ " + program, first: tracedCommand})
	}
	return rules
}

func tracedCommand(c *cursor) step {
	c.accept("+ ")
	start := c.mark()
	for !c.atEnd() && !c.sees("\n") {
		c.pos++
	}
	line := string(c.text[start:c.pos])
	values := slices.DeleteFunc(readCommand(line, 0), func(v commandValue) bool { return v.name != "" || !v.isSecret() })
	for _, v := range values {
		from, to := v.span(line)
		c.pos = start + to
		c.hide(start + from)
	}
	c.pos = start // other rules look at the same line
	return nil
}
