package store

import (
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
)

// plain encodes a value that needs no seal. It carries a checksum, because
// Badger returns a damaged value without an error.
func plain(key []byte, v any) edit {
	text := encode(v)
	return edit{key: key, value: binary.BigEndian.AppendUint32(text, checksum(key, text))}
}

// decode is the inverse of plain, and reports whether the value is intact.
func (e edit) decode(v any) bool {
	end := len(e.value) - crc32.Size
	return end > 0 &&
		binary.BigEndian.Uint32(e.value[end:]) == checksum(e.key, e.value[:end]) &&
		json.Unmarshal(e.value[:end], v) == nil
}

func checksum(key, text []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, text)
}

// encode marshals the store's own types, whose fields were checked on the way in.
func encode(v any) []byte {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return text
}
