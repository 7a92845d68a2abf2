package api

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestPiecesAreWhatAnEncoderWrites(t *testing.T) {
	long := strings.Repeat("a<é€😀\x00\"\n\xff\x80\x80\x80\x80\u2028", pieceSize/6)
	values := []any{nil, long[:100], map[string]int{"a": 1}, &Result{Stdout: "short"}, ReadReply{ID: "id", Text: long, Notice: "n"}}
	for shift := range 24 { // so that a piece ends at each byte of the unit
		values = append(values, Result{Stdout: long[shift:], Stderr: strings.Repeat("e", pieceSize+shift), Error: "short"})
	}
	for i, value := range values {
		var want, got bytes.Buffer
		encoder, escapeHTML := json.NewEncoder(&want), i%2 == 0
		encoder.SetEscapeHTML(escapeHTML)
		pieces, err := EncodeInPieces(value, escapeHTML)
		if err != nil || encoder.Encode(value) != nil {
			t.Fatalf("value %d does not encode: %v", i, err)
		}
		for piece := range pieces {
			if got.Write(piece); !utf8.Valid(piece) || len(piece) > 6*pieceSize {
				t.Errorf("value %d has a piece of %d bytes, which is too long or cuts a character", i, len(piece))
			}
		}
		if !bytes.Equal(got.Bytes(), want.Bytes()) {
			t.Errorf("value %d: %d bytes differ from the encoder's %d", i, got.Len(), want.Len())
		}
	}
}
