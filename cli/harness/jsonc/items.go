package jsonc

import (
	"bytes"
	"slices"

	"github.com/tailscale/hujson"
)

// items is the inside of an object or an array, with its layout. An array's items have no names.
type items struct {
	all []hujson.ObjectMember
	// end lies between the last item, or its comma, and the bracket.
	end hujson.Extra
}

func itemsOf(container *hujson.Value) (s items) {
	switch c := container.Value.(type) {
	case *hujson.Object:
		s = items{c.Members, c.AfterExtra}
	case *hujson.Array:
		for _, element := range c.Elements {
			s.all = append(s.all, hujson.ObjectMember{Value: element})
		}
		s.end = c.AfterExtra
	}
	return s
}

func (s *items) store(container *hujson.Value) {
	switch c := container.Value.(type) {
	case *hujson.Object:
		c.Members, c.AfterExtra = s.all, s.end
	case *hujson.Array:
		c.Elements, c.AfterExtra = nil, s.end
		for _, item := range s.all {
			c.Elements = append(c.Elements, item.Value)
		}
	}
}

// before is the space and the comments that precede item i, or the bracket after the last.
func (s *items) before(i int) *hujson.Extra {
	switch {
	case i == len(s.all):
		return &s.end
	case s.all[i].Name.Value == nil:
		return &s.all[i].Value.BeforeExtra
	}
	return &s.all[i].Name.BeforeExtra
}

// push adds an item, laid out like the one before it. Comments at the end stay
// ahead of it, with what they describe. margin starts a line at the container's depth.
func (s *items) push(item hujson.ObjectMember, margin, indent string) (gap *string) {
	comments, closing := splitSpace(s.end)
	_, lead := splitSpace(*s.before(max(0, len(s.all)-1)))
	switch {
	case len(s.all) == 0 && len(comments) == 0 && !hasNewline(closing):
		gap, lead, closing = new(string(closing)), hujson.Extra(margin+indent), hujson.Extra(margin)
	case len(s.all) == 0, !hasNewline(lead) && hasNewline(closing):
		lead = slices.Concat(closing, hujson.Extra(indent))
	case len(lead) == 0:
		lead = hujson.Extra(" ")
	}
	// To the parser, a last value with any AfterExtra, even an empty one, has a comma after it.
	if len(s.all) > 0 && s.all[len(s.all)-1].Value.AfterExtra != nil {
		item.Value.AfterExtra = hujson.Extra{}
	}
	s.all, s.end = append(s.all, item), closing
	*s.before(len(s.all) - 1) = slices.Concat(comments, lead)
	return gap
}

// remove is the inverse of push, for any item. It drops no comment around the item.
func (s *items) remove(i int, gap *string) {
	gone, next := s.all[i].Value.AfterExtra, s.before(i+1)
	kept, lead := splitSpace(*s.before(i))
	rest := slices.Concat(gone, *next)
	if !kept.IsValid() && !bytes.HasPrefix(bytes.TrimPrefix(rest, []byte("\r")), []byte("\n")) {
		kept = slices.Concat(kept, lead) // an open line comment would swallow what follows
	}
	*next = slices.Concat(kept, rest)
	s.all = slices.Delete(s.all, i, i+1)
	if i == len(s.all) && i > 0 {
		switch last := &s.all[i-1].Value; {
		case gone == nil:
			s.end, last.AfterExtra = slices.Concat(last.AfterExtra, s.end), nil
		case last.AfterExtra == nil:
			last.AfterExtra = hujson.Extra{}
		}
	}
	if gap != nil && len(s.all) == 0 && len(bytes.Trim(s.end, space)) == 0 {
		s.end = hujson.Extra(*gap)
	}
}

const space = " \t\r\n"

// splitSpace cuts off the white space at the end, from its last line break if it has one.
func splitSpace(extra hujson.Extra) (comments, last hujson.Extra) {
	at := len(bytes.TrimRight(extra, space))
	if line := bytes.LastIndexByte(extra, '\n'); line >= at {
		at = len(bytes.TrimSuffix(extra[:line], []byte("\r")))
	}
	return extra[:at:at], extra[at:]
}

func hasNewline(extra hujson.Extra) bool { return bytes.IndexByte(extra, '\n') >= 0 }

// indentOf returns the indentation of what follows, if that starts a line.
func indentOf(extra hujson.Extra) (indent string, ownLine bool) {
	_, last := splitSpace(extra)
	return string(bytes.TrimLeft(last, "\r\n")), hasNewline(last)
}
