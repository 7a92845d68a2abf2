package mask

import (
	"strings"
	"testing"
)

func TestSecretsThatACommandLineSets(t *testing.T) {
	secret := madeUp(base62, 16)
	for line, masked := range map[string]bool{
		"PGPASSWORD=@ psql":                true,
		"cd x && export API_TOKEN='@'; go": true,
		`env A=1 GITHUB_TOKEN="@" gh`:      true,
		"sh -c 'DB_PASS=@ make'":           true,
		"login --api-key=@":                true,
		"make VERSION=@":                   false,
		"API_TOKEN=$@ make":                false,
		"API_TOKEN=$(cat @) make":          false,
	} {
		line = strings.ReplaceAll(line, "@", secret)
		if got := String(line, Assignments(line)); strings.Contains(got, secret) == masked {
			t.Errorf("%s became %s", line, got)
		}
	}
}
