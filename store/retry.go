package store

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"github.com/google/uuid"
)

// putDigest recognises a retry of a put. It is the start of a SHA-256, which earlier records hold whole.
type putDigest [12]byte

// LastUpdate recognises a retry of an artifact's last update.
type LastUpdate struct {
	Previous     uuid.UUID `json:"previous,omitzero"`
	UpdateDigest putDigest `json:"update_digest,omitzero"`
}

// digest covers what may differ between two requests for one artifact.
func (put Put) digest() putDigest {
	hash := sha256.New()
	fmt.Fprint(hash, put.Name, "\x00")
	hash.Write(put.Content)
	return putDigest(hash.Sum(nil))
}

// repeats reports whether a put with this digest is a retry of the record's create, or of its last update.
func (put Put) repeats(r *Record, sum putDigest) bool {
	if put.Expected == nil {
		return sum == r.CreateDigest
	}
	return r.LastUpdate != nil && *r.LastUpdate == LastUpdate{*put.Expected, sum}
}

func (d putDigest) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, d[:]), nil
}

func (d *putDigest) UnmarshalText(text []byte) error {
	_, err := base64.StdEncoding.Decode(d[:], text[:min(len(text), base64.StdEncoding.EncodedLen(len(d)))])
	return err
}
