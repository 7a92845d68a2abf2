package mask

import (
	"encoding/base64"
	"math/rand/v2"
	"slices"
	"strings"
)

// An example's text has «guillemets» around exactly what must be masked.
type example struct {
	name    string
	text    string
	count   int
	environ []string
}

func (e example) input() string { return strings.NewReplacer("«", "", "»", "").Replace(e.text) }

func (e example) want() string {
	var want []byte
	for part := range strings.SplitSeq(e.text, "«") {
		secret, rest, found := strings.Cut(part, "»")
		if !found {
			secret, rest = "", part
		}
		for _, b := range []byte(secret) {
			if b != '\n' && b != '\r' {
				b = '*'
			}
			want = append(want, b)
		}
		want = append(want, rest...)
	}
	return string(want)
}

const (
	capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	base62   = capitals + "abcdefghijklmnopqrstuvwxyz"
)

// madeUp returns n characters of alphabet, the same ones each time.
func madeUp(alphabet string, n int) string {
	random := rand.New(rand.NewPCG(uint64(n), 1))
	s := make([]byte, n)
	for i := range s {
		s[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(s)
}

// inEnviron takes the user's list from the variable LIST, so that an example can have one.
func inEnviron(environ []string) Secrets {
	var list List
	for _, entry := range environ {
		if text, ok := strings.CutPrefix(entry, "LIST="); ok {
			list, _ = ParseList(text, environ)
		}
	}
	return Find(environ, "", list)
}

func hidden(s string) string { return "«" + s + "»" }

func token(prefix string, n int) string { return prefix + hidden(madeUp(base62, n)) }

func webToken(header string, payloadSize int) string {
	encode := base64.RawURLEncoding.EncodeToString
	payload := `{"sub":"` + madeUp(base62, payloadSize) + `"}`
	whole := encode([]byte(header)) + "." + encode([]byte(payload)) + "." + madeUp(base62+"-_", 43)
	return whole[:3] + hidden(whole[3:])
}

// masking makes an example of each text, which holds one secret.
func masking(kind string, texts ...string) []example { return examplesOf(kind, 1, texts) }

// sparing makes an example of each text, which holds none.
func sparing(kind string, texts ...string) []example { return examplesOf(kind+" spared", 0, texts) }

func examplesOf(kind string, count int, texts []string) []example {
	var list []example
	for _, text := range texts {
		list = append(list, example{name: kind, text: text, count: count})
	}
	return list
}

func allExamples() []example {
	return slices.Concat(tokenExamples(), fieldExamples(), namedExamples(), issuerExamples(), patternExamples(), urlExamples(), privateKeyExamples(), environExamples())
}
