package store

import (
	"math"
	"time"
)

// Instant is a time in a third of the room that time.Time takes, since every record holds three. It counts
// nanoseconds since 1970, so instants compare as numbers. Zero stands for no time. In JSON it is as a time.Time in UTC.
type Instant int64

// InstantOf takes a time that it cannot hold, before 1678 or after 2262, for the nearest that it can.
func InstantOf(t time.Time) Instant {
	switch {
	case t.IsZero():
		return 0
	case t.Before(time.Unix(0, math.MinInt64)):
		return math.MinInt64
	case t.After(time.Unix(0, math.MaxInt64)):
		return math.MaxInt64
	}
	return Instant(t.UnixNano())
}

// Time is in UTC.
func (i Instant) Time() time.Time {
	if i == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(i)).UTC()
}

// MarshalJSON implements json.Marshaler.
func (i Instant) MarshalJSON() ([]byte, error) { return i.Time().MarshalJSON() }

// UnmarshalJSON implements json.Unmarshaler.
func (i *Instant) UnmarshalJSON(text []byte) error {
	var t time.Time
	err := t.UnmarshalJSON(text)
	*i = InstantOf(t)
	return err
}
