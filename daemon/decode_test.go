package daemon

import (
	"encoding/json"
	"reflect"
	"testing"

	"spillway/daemon/api"
)

// FuzzDecode holds the fast decoder to the standard one: whatever it accepts, that reads the same.
func FuzzDecode(f *testing.F) {
	for _, body := range []string{
		`{"id":"a","name":"\u00e9\n\ud83d\ude00","content":"AQ\/D"}`, `{"content":null} `, `{"name":"a",}`, "{\"name\":\"\t\"}", `{"name":"\ud800"}`,
	} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var got, want api.Put
		if DecodeStrictly(body, &got) != nil {
			return
		}
		if err := json.Unmarshal(body, &want); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v, %v", got, want, err)
		}
	})
}
