package runs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"spillway/daemon/api"
	"spillway/spill"
	"spillway/spill/logdir"
	"spillway/spill/mask"
	"spillway/spill/retrieve"
	"spillway/store"
)

const (
	defaultMatches = 100
	maxContext     = 100
)

func budget(size int) (int, error) {
	if err := (spill.Request{MaxOutputSize: size}).CheckOutput(); err != nil {
		return 0, api.InvalidBody.Errorf("%v", err)
	}
	return cmp.Or(size, spill.DefaultBudget), nil
}

// fitNotice takes a notice's bytes from a budget, unless that would leave too little for the answer.
func fitNotice(notice string, budget int) (kept string, rest int) {
	if notice == "" || budget < 2*len(notice) {
		return "", budget
	}
	return notice, budget - len(notice) - 1
}

// maskNotice keeps room for the notice that an answer needs if it shows a mask from any of the logs.
func maskNotice(budget int, logs ...*store.Record) (notice string, rest int) {
	if !slices.ContainsFunc(logs, func(log *store.Record) bool { return log.Log.Masked > 0 }) {
		return "", budget
	}
	_, rest = fitNotice(mask.PartNotice, budget)
	return mask.PartNotice, rest
}

func withMaskNotice(notice, masks, text string) string {
	if masks == "" || !mask.MayShow(text) {
		return notice
	}
	return strings.TrimPrefix(notice+"\n"+masks, "\n")
}

// ReadLog returns part of a log.
func (x *Index) ReadLog(by store.Actor, in api.Read) (out api.ReadReply, err error) {
	room, err := budget(in.MaxOutputSize)
	if err != nil {
		return out, err
	}
	if in.Lines != "" && in.Bytes != "" {
		return out, api.InvalidBody.Errorf("give lines or bytes, not both")
	}
	span, err := retrieve.ParseRange(cmp.Or(in.Lines, in.Bytes, "1-"), in.Bytes != "")
	if err != nil {
		return out, api.InvalidBody.Errorf("%v", err)
	}
	x.Refresh(by.Project)
	r, notice, err := x.findWithNotice(by.Project, in.LogRef)
	if err != nil {
		return out, err
	}
	out.Notice, room = fitNotice(notice, room)
	masks, room := maskNotice(room, r)
	out.ID = logdir.ID(r.Name)
	var rest *retrieve.Range
	err = x.WithLog(r, func(log *io.SectionReader) (err error) {
		out.Text, rest, err = retrieve.Read(log, out.ID, span, room)
		return err
	})
	out.Notice = withMaskNotice(out.Notice, masks, out.Text)
	switch {
	case rest == nil:
	case rest.Bytes:
		out.Next = &api.Span{Bytes: rest.String()}
	default:
		out.Next = &api.Span{Lines: rest.String()}
	}
	return out, err
}

// GrepLogs searches one log, or all of a subject's.
func (x *Index) GrepLogs(ctx context.Context, by store.Actor, in api.Grep) (api.GrepReply, error) {
	search, err := newSearch(in)
	if err != nil {
		return api.GrepReply{}, err
	}
	x.Refresh(by.Project)
	var notice string
	if in.Log != "" && in.From == "" {
		log, about, err := x.findWithNotice(by.Project, in.LogRef)
		if err != nil {
			return api.GrepReply{}, err
		}
		in.Log = log.Name
		notice, search.Budget = fitNotice(about, search.Budget)
	}
	logs, line, err := x.logsToSearch(by.Project, in)
	var masks string
	masks, search.Budget = maskNotice(search.Budget, logs...)
	for more := true; err == nil && more && len(logs) > 0; logs, line = logs[1:], 1 {
		err = x.WithLog(logs[0], func(log *io.SectionReader) (err error) {
			more, err = search.Log(ctx, logdir.ID(logs[0].Name), log, line)
			return err
		})
		if search.Named && errors.Is(err, api.StoreDamaged) {
			search.Note(logdir.ID(logs[0].Name) + " is damaged, and was not searched")
		}
		if search.Named && (errors.Is(err, store.ErrNotFound) || errors.Is(err, api.StoreDamaged)) {
			err = nil
		}
	}
	return api.GrepReply{Text: search.Text(), Matches: search.Matches, Next: search.Next, Notice: withMaskNotice(notice, masks, search.Text())}, err
}

func newSearch(in api.Grep) (*retrieve.Search, error) {
	room, err := budget(in.MaxOutputSize)
	switch {
	case err != nil:
		return nil, err
	case in.Pattern == "":
		return nil, api.InvalidBody.Errorf("pattern is required")
	case in.Context < 0 || in.Context > maxContext || in.MaxMatches < 0:
		return nil, api.InvalidBody.Errorf("context must be from 0 to %d, and max_matches cannot be negative", maxContext)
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
		return nil, api.InvalidBody.Errorf("pattern: %v; for plain text, set fixed (-F)", err)
	}
	return &retrieve.Search{
		Pattern: pattern, Context: in.Context, MaxMatches: cmp.Or(in.MaxMatches, defaultMatches), Budget: room, Named: in.Log == "",
	}, nil
}

// logsToSearch returns the logs newest first, and the line at which to begin in the first.
func (x *Index) logsToSearch(project string, in api.Grep) (logs []*store.Record, line int64, err error) {
	ref, line := in.LogRef, int64(1)
	if in.From != "" {
		id, number, _ := strings.Cut(in.From, ":")
		if line, err = strconv.ParseInt(number, 10, 64); err != nil {
			return nil, 0, api.InvalidBody.Errorf("from must be ID:LINE, as an earlier answer gave it")
		}
		ref.Log = id
	}
	var first *store.Record
	if ref.Log != "" {
		if first, err = x.findLog(project, ref); err != nil {
			return nil, 0, err
		}
		logs = append(logs, first)
	}
	if in.Log == "" {
		for r := range x.store.Logs(project, first) {
			if r.Subject == cmp.Or(in.Subject, api.DefaultSubject) && streamOf(r) != logdir.Reply {
				logs = append(logs, r)
			}
		}
	}
	return logs, line, nil
}
