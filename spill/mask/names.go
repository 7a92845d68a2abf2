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
