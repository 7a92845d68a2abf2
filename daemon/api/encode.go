package api

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"iter"
	"reflect"
	"unicode/utf8"
)

// pieceSize is how much of a long string is encoded at a time.
const pieceSize = 64 << 10

// EncodeInPieces returns what a json.Encoder would write for a value, in pieces that end between characters.
// The encoder holds all of its output, which may be six times a reply's text. So if the value
// is a struct, each of its own fields that is a long string is encoded a piece at a time.
func EncodeInPieces(value any, escapeHTML bool) (iter.Seq[[]byte], error) {
	encode := func(v any) ([]byte, error) {
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(escapeHTML)
		err := encoder.Encode(v)
		return text.Bytes(), err
	}
	value, long := withoutLongStrings(value)
	outline, err := encode(value)
	return func(yield func([]byte) bool) {
		rest := outline
		for _, field := range long {
			var before []byte
			if before, rest, _ = bytes.Cut(rest, []byte(field.placeholder)); !yield(before) {
				return
			}
			for piece := range piecesOf(field.text) {
				quoted, _ := encode(piece) // a string always encodes
				if !yield(quoted[len(`"`) : len(quoted)-len("\"\n")]) {
					return
				}
			}
		}
		yield(rest)
	}, err
}

// longString is a field's text, and the random word that stands for it.
type longString struct{ text, placeholder string }

// withoutLongStrings returns a copy of a struct with a placeholder in each long string's place, and those strings in their order.
func withoutLongStrings(value any) (short any, long []longString) {
	original := reflect.ValueOf(value)
	if original.Kind() != reflect.Struct {
		return value, nil
	}
	copied := reflect.New(original.Type()).Elem()
	copied.Set(original)
	for i := range copied.NumField() {
		field := copied.Field(i)
		if field.Type() == reflect.TypeFor[string]() && field.Len() > pieceSize && field.CanSet() && copied.Type().Field(i).Tag.Get("json") != "-" {
			placeholder := rand.Text()
			long = append(long, longString{field.String(), placeholder})
			field.SetString(placeholder)
		}
	}
	return copied.Interface(), long
}

// piecesOf cuts a text between characters.
func piecesOf(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := text; rest != ""; {
			end := min(len(rest), pieceSize)
			for end < min(len(rest), pieceSize+utf8.UTFMax-1) && !utf8.RuneStart(rest[end]) {
				end++
			}
			if !yield(rest[:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}
