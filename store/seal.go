package store

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"

	"github.com/segmentio/encoding/json" // a start decodes every record, and takes half as long again with encoding/json
)

// sealKey is a record's AES-256 key and its slot in the key file.
type sealKey struct {
	secret [secretSize]byte
	slot   uint32
}

func (k *sealKey) aead() cipher.AEAD {
	// Both calls fail only on a key of the wrong size, which the type rules out.
	block, _ := aes.NewCipher(k.secret[:])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// sealed returns the record's value in Badger: its slot, then itself under seal, bound to its ref.
func (r *Record) sealed() []byte {
	slot := binary.BigEndian.AppendUint32(nil, r.key.slot)
	return r.key.aead().Seal(slot, nil, encode(r), []byte(r.ref()))
}

// unsealRecord returns nil if the value or its key is damaged or destroyed.
func unsealRecord(ref string, value []byte, slots slotTable) *Record {
	const slotPrefix = 4
	if len(ref) <= refHeader || len(value) < slotPrefix {
		return nil
	}
	key, ok := slots.key(binary.BigEndian.Uint32(value))
	if !ok {
		return nil
	}
	r := &Record{Labels: &Labels{Project: refProject(ref)}, ID: refID(ref), key: key}
	text, err := key.aead().Open(nil, nil, value[slotPrefix:], []byte(ref))
	if err != nil || json.Unmarshal(text, r) != nil {
		return nil
	}
	return r
}

// sealContent binds an artifact's bytes to its version, so no other version's can pass for them.
func (r *Record) sealContent(content []byte) []byte {
	return r.key.aead().Seal(nil, nil, content, r.Version[:])
}

func (r *Record) unsealContent(value []byte) ([]byte, error) {
	return r.key.aead().Open([]byte{}, nil, value, r.Version[:])
}
