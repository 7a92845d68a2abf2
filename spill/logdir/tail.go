package logdir

import "slices"

// tail keeps the last limit bytes that it was given.
type tail struct {
	limit int
	ring  []byte
	total int64
}

func (t *tail) add(p []byte) {
	if len(p) > 0 && t.ring == nil {
		t.ring = make([]byte, t.limit)
	}
	for len(p) > 0 {
		n := copy(t.ring[t.total%int64(t.limit):], p)
		p, t.total = p[n:], t.total+int64(n)
	}
}

// take returns what was kept, and the count of the bytes before it.
func (t *tail) take() (kept []byte, dropped int64) {
	if t.total <= int64(t.limit) {
		return t.ring[:t.total], 0
	}
	split := t.total % int64(t.limit)
	return slices.Concat(t.ring[split:], t.ring[:split]), t.total - int64(t.limit)
}
