package history

// Gap is where a log lacks the middle of its stream. The zero Gap is that of a log that has it all.
type Gap struct {
	// At is the offset at which bytes were dropped, and Dropped their count.
	At      int64 `json:"at"`
	Dropped int64 `json:"dropped"`
	// Marker is the size of the line that stands for them in the log.
	Marker int64 `json:"marker"`
}

// InLog returns where the log goes on for a reader that has had the stream up to an offset.
func (g Gap) InLog(offset int64) int64 {
	if offset < g.At+g.Dropped {
		return min(offset, g.At)
	}
	return offset - g.Dropped + g.Marker
}

// StreamSize returns the size of the stream, given that of its log.
func (g Gap) StreamSize(logSize int64) int64 { return logSize - g.Marker + g.Dropped }
