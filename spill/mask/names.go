package mask

import (
	"slices"
	"strings"
)

// isSecretName reports whether a variable of this name holds a secret. It goes
// by whole words, so AUTHOR, KEYBOARD and TOKENIZERS say nothing.
func isSecretName(name string) bool {
	words := nameWords(name)
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	if describesSecret(last) {
		return last == "ID" && slices.Contains(words, "SECRET") // Vault's is a password
	}
	for i, word := range words {
		switch word {
		case "KEY", "KEYS":
			if i == 0 || !isPublicKeyKind(words[i-1]) {
				return true
			}
		case "AUTH", "COOKIE", "JWT", "PAT", "PW", "SALT", "WEBHOOK":
			if word == last || last == "HEADER" || last == "CONFIG" {
				return true
			}
		case "PWD":
			return i > 0 // MYSQL_PWD, but not the working directory
		case "MAX", "MIN", "NUM":
			return false
		case "PASS", "SSHPASS", "CREDS", "AUTHORIZATION", "BEARER":
			return true
		}
		if hasAnySuffix([]byte(strings.TrimSuffix(word, "S")), // PGPASSWORD has no gap
			"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "APIKEY", "SECRETKEY", "ACCESSKEY", "PRIVATEKEY", "AUTHKEY") {
			return true
		}
	}
	return false
}

// strength is how surely a name says that a secret follows it.
type strength int

const (
	none   strength = iota
	weak            // any key, which may as well be a map's
	medium          // a token, or a key of a kind that is secret
	strong          // a password
)

// strengthOf goes by a name's last word: passwordField and tokenType hold no secret.
func strengthOf(name string) strength {
	words := nameWords(name)
	if n := len(words); n > 1 && isOneOf(words[n-1], "VALUE BASE DATA STRING PROD PRODUCTION STAGING DEV LOCAL OLD NEW") {
		words = words[:n-1]
	}
	if len(words) == 0 || slices.ContainsFunc(words, func(word string) bool { return isOneOf(word, "MAX MIN NUM") }) {
		return none
	}
	last, kind := []byte(words[len(words)-1]), append([]string{""}, words...)[len(words)-1]
	switch {
	case name == "pass", strings.HasSuffix(name, "-pass"), string(last) == "BEARER":
		return medium
	case hasAnySuffix(last, "PASSWORD") && len(words) > 1 && isOneOf(words[0], "CONFIRM ENTER FORGOT RESET CHANGE SHOW HIDE INVALID WRONG"):
		return medium // the label of a form, as likely as not
	case hasAnySuffix(last, "PASSWORD", "PASSWD", "PASSPHRASE", "SECRET"), isOneOf(string(last), "PASS SSHPASS STOREPASS KEYPASS REQUIREPASS"):
		return strong
	case string(last) == "PWD" && name != "PWD" && name != "OLD_PWD":
		return strong
	case hasAnySuffix(last, "TOKEN") && !isOneOf(kind, "NEXT PAGE CONTINUATION PAGINATION CANCEL CANCELLATION SYNC PUBLIC KEY"),
		hasAnySuffix(last, "CREDENTIAL", "CREDENTIALS", "APIKEY", "SECRETKEY", "ACCESSKEY", "PRIVATEKEY"),
		string(last) == "KEY" && isOneOf(kind, "API SECRET ACCESS PRIVATE ACCOUNT LICENSE ENCRYPTION SIGNING MASTER SUBSCRIPTION AUTH APP CLIENT DEPLOY SERVICE"):
		return medium
	case string(last) == "KEY" && !isPublicKeyKind(kind) && !isOneOf(kind, "WEBSOCKET GPG"):
		return weak
	case string(last) == "AUTH":
		return medium
	}
	return none
}

// describesSecret reports whether a name that ends in word tells where a secret
// is or how it is used, as TOKEN_FILE does.
func describesSecret(word string) bool {
	return slices.Contains([]string{
		"FILE", "FILENAME", "PATH", "DIR", "SOCK", "SOCKET", "URL", "URI", "ENDPOINT", "HOST", "DOMAIN", "ARN", "REGION",
		"NAME", "ID", "USER", "USERNAME", "EMAIL", "PREFIX", "ISSUER", "AUDIENCE", "SCOPE", "SCOPES", "FINGERPRINT",
		"TYPE", "MODE", "METHOD", "ALGORITHM", "FORMAT", "PROVIDER", "BACKEND", "STORE", "HELPER", "COMMAND", "CMD", "VERSION",
		"TTL", "TIMEOUT", "EXPIRY", "EXPIRES", "EXPIRATION", "AT", "LENGTH", "SIZE", "LIMIT", "BUDGET", "COUNT", "ENABLED",
	}, word)
}

func isPublicKeyKind(word string) bool {
	return slices.Contains([]string{"PUBLIC", "PUB", "PUBLISHABLE", "CACHE", "CONFIG", "SORT", "PARTITION", "PROJECT", "IDEMPOTENCY"}, word)
}

// nameWords splits SNAKE_CASE, kebab-case and camelCase into upper-case words.
func nameWords(name string) []string {
	spaced := make([]byte, 0, 2*len(name))
	for i, b := range []byte(name) {
		if !letter.has(b) || i > 0 && upper.has(b) && lower.has(name[i-1]) {
			spaced = append(spaced, ' ')
		}
		if letter.has(b) {
			spaced = append(spaced, b)
		}
	}
	return strings.Fields(strings.ToUpper(string(spaced)))
}
