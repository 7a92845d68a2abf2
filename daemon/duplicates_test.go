package daemon

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"
	"unicode/utf8"

	"spillway/daemon/api"
)

// hasDuplicate reads one value with the standard tokenizer.
func hasDuplicate(tokens *json.Decoder) (found bool) {
	opening, _ := tokens.Token()
	if opening != json.Delim('{') && opening != json.Delim('[') {
		return false
	}
	seen := map[json.Token]bool{}
	for tokens.More() {
		if opening == json.Delim('{') {
			key, _ := tokens.Token()
			found, seen[key] = found || seen[key], true
		}
		found = hasDuplicate(tokens) || found
	}
	_, _ = tokens.Token()
	return found
}

func FuzzDuplicateKey(f *testing.F) {
	for _, text := range []string{
		`{"a":1,"a":2}`, `{"a":1,"\u0061":2}`, `{"/":1,"\/":2}`, `{"😀":1,"\ud83d\ude00":2}`, `{"a":[{"b":1,"b":2}]}`, `{"a":{"b":1},"a":2}`, `{"":1 , "" :2}`,
		`{"a":{"a":1}}`, `{"a":[{"b":1},{"b":2}]}`, `{"a":"a","b":"\",\"a\":{"}`, `{"a\\":"\\","a":"}"}`, `{"a":1,"A":2}`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		_ = DecodeStrictly(text, new(api.SetArtifactLimits)) // whatever it lets through to duplicateKey must not panic there
		if !json.Valid(text) || !utf8.Valid(text) || hasLoneSurrogate(text) {
			return
		}
		tokens := json.NewDecoder(bytes.NewReader(text))
		tokens.UseNumber()
		if _, found := duplicateKey(text); found != hasDuplicate(tokens) {
			t.Fatalf("found a duplicate in %s: %v", text, found)
		}
	})
}

// BenchmarkDuplicateKey is what the check adds to a put.
func BenchmarkDuplicateKey(b *testing.B) {
	for _, size := range []int{1 << 10, 256 << 10} {
		body, _ := json.Marshal(api.Put{ID: "0b0e7c1e-4f0a-4d6b-9d55-6f1f6a3c2b10", Subject: "ann", Kind: "file", Name: "plan", Content: make([]byte, size)})
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				duplicateKey(body)
			}
		})
	}
}
