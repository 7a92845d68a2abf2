package store

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/segmentio/encoding/json"
)

func TestRetryIsRecognisedByAnEarlierRecordsWholeDigest(t *testing.T) {
	t.Parallel()
	create, update := Put{Name: "a", Content: []byte("one")}, Put{Name: "a", Content: []byte("two"), Expected: new(uuid.New())}
	whole := func(put Put) []byte {
		sum := sha256.Sum256(fmt.Append(nil, put.Name, "\x00", string(put.Content)))
		return sum[:]
	}
	var r Record
	check(t, json.Unmarshal(encode(map[string]any{"create_digest": whole(create), "previous": update.Expected, "update_digest": whole(update)}), &r))
	if !create.repeats(&r, create.digest()) || !update.repeats(&r, update.digest()) {
		t.Error("a retry is not recognised")
	}
	if create.repeats(&r, update.digest()) || update.repeats(&r, create.digest()) {
		t.Error("other content passes for a retry")
	}
}
