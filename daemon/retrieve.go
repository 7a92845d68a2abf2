package daemon

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"spillway/daemon/api"
	"spillway/spill"
	"spillway/spill/logdir"
	"spillway/spill/retrieve"
	"spillway/store"
)

const (
	defaultMatches = 100
	maxContext     = 100
)

func budget(size int) (int, error) {
	if err := (spill.Output{Budget: size}).Check(); err != nil {
		return 0, invalid("%v", err)
	}
	return cmp.Or(size, spill.DefaultBudget), nil
}

// withLog calls fn with what a log holds now, so a running one is read to a fixed end.
func (d *daemon) withLog(r *store.Record, fn func(*io.SectionReader) error) error {
	file, err := d.logs.openVerified(r)
	if logdir.Gone(err) {
		return d.store.NoLog(r.Project)
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return fn(io.NewSectionReader(file, 0, info.Size()))
}

func (d *daemon) readLog(c *call, in api.Read) (out api.ReadReply, err error) {
	room, err := budget(in.MaxOutputSize)
	if err != nil {
		return out, err
	}
	if in.Lines != "" && in.Bytes != "" {
		return out, invalid("give lines or bytes, not both")
	}
	span, err := retrieve.ParseRange(cmp.Or(in.Lines, in.Bytes, "1-"), in.Bytes != "")
	if err != nil {
		return out, invalid("%v", err)
	}
	d.refresh(c.Project)
	r, err := d.findLog(c.Project, in.LogRef)
	if err != nil {
		return out, err
	}
	out.ID = logdir.ID(r.Name)
	var rest *retrieve.Range
	err = d.withLog(r, func(log *io.SectionReader) (err error) {
		out.Text, rest, err = retrieve.Read(log, out.ID, span, room)
		return err
	})
	switch {
	case rest == nil:
	case rest.Bytes:
		out.Next = &api.Span{Bytes: rest.String()}
	default:
		out.Next = &api.Span{Lines: rest.String()}
	}
	return out, err
}

func (d *daemon) grepLogs(c *call, in api.Grep) (api.GrepReply, error) {
	search, err := newSearch(in)
	if err != nil {
		return api.GrepReply{}, err
	}
	d.refresh(c.Project)
	logs, line, err := d.logsToSearch(c.Project, in)
	for more := true; err == nil && more && len(logs) > 0; logs, line = logs[1:], 1 {
		err = d.withLog(logs[0], func(log *io.SectionReader) (err error) {
			more, err = search.Log(c.ctx(), logdir.ID(logs[0].Name), log, line)
			return err
		})
		if search.Named && errors.Is(err, api.StoreDamaged) {
			search.Note(logdir.ID(logs[0].Name) + " is damaged, and was not searched")
		}
		if search.Named && (errors.Is(err, store.ErrNotFound) || errors.Is(err, api.StoreDamaged)) {
			err = nil
		}
	}
	return api.GrepReply{Text: search.Text(), Matches: search.Matches, Next: search.Next}, err
}

func newSearch(in api.Grep) (*retrieve.Search, error) {
	room, err := budget(in.MaxOutputSize)
	switch {
	case err != nil:
		return nil, err
	case in.Pattern == "":
		return nil, invalid("pattern is required")
	case in.Context < 0 || in.Context > maxContext || in.MaxMatches < 0:
		return nil, invalid("context must be from 0 to %d, and max_matches cannot be negative", maxContext)
	}
	expression := in.Pattern
	if in.Fixed {
		expression = regexp.QuoteMeta(expression)
	}
	if in.IgnoreCase {
		expression = "(?i)" + expression
	}
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return nil, invalid("pattern: %v; for plain text, set fixed (-F)", err)
	}
	return &retrieve.Search{
		Pattern: pattern, Context: in.Context, MaxMatches: cmp.Or(in.MaxMatches, defaultMatches), Budget: room, Named: in.Log == "",
	}, nil
}

// logsToSearch returns the logs newest first, and the line at which to begin in the first.
func (d *daemon) logsToSearch(project string, in api.Grep) (logs []*store.Record, line int64, err error) {
	ref, line := in.LogRef, int64(1)
	if in.From != "" {
		id, number, _ := strings.Cut(in.From, ":")
		if line, err = strconv.ParseInt(number, 10, 64); err != nil {
			return nil, 0, invalid("from must be ID:LINE, as an earlier answer gave it")
		}
		ref.Log = id
	}
	var first *store.Record
	if ref.Log != "" {
		if first, err = d.findLog(project, ref); err != nil {
			return nil, 0, err
		}
		logs = append(logs, first)
	}
	if in.Log == "" {
		for r := range d.store.LogsAfter(project, first) {
			if r.Subject == cmp.Or(in.Subject, api.DefaultSubject) {
				logs = append(logs, r)
			}
		}
	}
	return logs, line, nil
}
