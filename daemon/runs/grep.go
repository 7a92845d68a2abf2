package runs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"spillway/daemon/api"
	"spillway/spill/logdir"
	"spillway/spill/retrieve"
	"spillway/store"
)

const (
	defaultMatches = 100
	maxContext     = 100
)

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
	inFleet := x.Fleet != nil && in.Log == ""
	masks, search.Budget = maskNotice(search.Budget, inFleet || slices.ContainsFunc(logs, hasMasks))
	if err == nil {
		var more bool
		if more, err = x.searchLogs(ctx, search, logs, line); more && inFleet {
			err = x.searchFleet(ctx, search, by.Project, in, logs)
		}
	}
	if ctx.Err() != nil {
		return api.GrepReply{}, context.Cause(ctx)
	}
	return api.GrepReply{Text: search.Text(), Matches: search.Matches, Next: search.Next, Notice: withMaskNotice(notice, masks, search.Text())}, err
}

// searchLogs starts at a line of the first log, and goes on until the answer is full.
func (x *Index) searchLogs(ctx context.Context, search *retrieve.Search, logs []*store.Record, firstLine int64) (more bool, err error) {
	for log := range x.worthSearching(ctx, search, logs) {
		line := int64(1)
		if log == logs[0] {
			line = firstLine
		}
		switch more, err := x.searchLog(ctx, search, log, line); {
		case search.Named && errors.Is(err, api.StoreDamaged):
			search.Note(logdir.ID(log.Name) + " is damaged, and was not searched")
		case search.Named && errors.Is(err, ErrDiskHung):
			search.Note(logdir.ID(log.Name) + " is on a disk that does not answer, and was not searched")
		case search.Named && errors.Is(err, store.ErrNotFound):
		case err != nil || !more:
			return false, err
		}
	}
	return true, nil
}

// searchFleet goes through the subject's logs on every host, after any that was searched first. There may be millions, so it takes one at a time.
func (x *Index) searchFleet(ctx context.Context, search *retrieve.Search, project string, in api.Grep, searched []*store.Record) error {
	var after *store.Record
	if len(searched) > 0 {
		after = searched[0]
	}
	var outage error
	elsewhere := 0
	for log, err := range x.matchingLogs(project, logsOfSubject(in), after) {
		more := true
		if err == nil && (outage == nil || log.Remote() == nil) {
			more, err = x.searchLogs(ctx, search, []*store.Record{log}, 1)
		}
		switch {
		case errors.Is(err, store.ErrElsewhere):
			if elsewhere++; elsewhere == 1 {
				search.Note("logs that are only on other hosts were not searched, such as " + logdir.ID(log.Name) + " on " + x.hostOf(x.runRecordOf(log)))
			}
		case errors.Is(err, store.ErrCapacity):
			search.Note(logdir.ID(log.Name) + " was not searched, since the disk has no room to fetch it")
		case errors.Is(err, store.ErrUnavailable):
			if outage == nil {
				search.Note("other hosts' logs were not searched: " + err.Error())
			}
			outage = err
		case err != nil || !more || ctx.Err() != nil:
			return err
		}
	}
	return nil
}

func logsOfSubject(in api.Grep) api.LogQuery {
	return api.LogQuery{Subject: cmp.Or(in.Subject, api.DefaultSubject), Host: in.Host, Limit: defaultPage}
}

// worthSearching leaves out, of many logs, the small ones that are intact and have nothing for the answer. It looks at several at a time.
func (x *Index) worthSearching(ctx context.Context, search *retrieve.Search, logs []*store.Record) iter.Seq[*store.Record] {
	const batch = 64
	batches := retrieve.InOrder(ctx, (len(logs)+batch-1)/batch, func(ctx context.Context, i int) (kept []*store.Record) {
		for _, log := range logs[i*batch : min(len(logs), (i+1)*batch)] {
			if ctx.Err() == nil && (!search.Named || !x.skips(ctx, search, log)) {
				kept = append(kept, log)
			}
		}
		return kept
	})
	return func(yield func(*store.Record) bool) {
		for kept := range batches {
			for _, log := range kept {
				if !yield(log) {
					return
				}
			}
		}
	}
}

// skips leaves anything unusual to searchLog, which says what it is.
func (x *Index) skips(ctx context.Context, search *retrieve.Search, log *store.Record) bool {
	if log.Running() || log.Log.External() || log.Log.Checksum == nil || log.Remote() != nil {
		return false
	}
	file, err := x.OpenLog(log)
	if err != nil {
		return false
	}
	defer file.Close()
	skips, checksum := search.Skips(ctx, io.NewSectionReader(file, 0, log.Bytes))
	return skips && checksum == *log.Log.Checksum
}

// searchLog compares a log with its checksum in the same pass, if that is due. A log that fails adds nothing to the answer.
func (x *Index) searchLog(ctx context.Context, search *retrieve.Search, log *store.Record, line int64) (more bool, err error) {
	file, err := x.OpenLog(log)
	if logdir.Gone(err) {
		return false, x.store.NoLog(log.Project)
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return false, err
	}
	before, text, searched := search.Answer, io.NewSectionReader(file, 0, info.Size()), false
	err = x.verifyWith(info, log, func() (checksum uint32, err error) {
		searched = true
		more, err = search.Log(ctx, logdir.ID(log.Name), text, line, &checksum)
		return checksum, err
	})
	if err == nil && !searched {
		more, err = search.Log(ctx, logdir.ID(log.Name), text, line, nil)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) { // an erasure has emptied it under us
		err = x.store.NoLog(log.Project)
	}
	if err != nil {
		search.Answer = before
	}
	err = x.orBucketsCopy(log, err, func(shipped *store.Record) (err error) {
		more, err = x.searchLog(ctx, search, shipped, line)
		return err
	})
	return more, err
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
	most := defaultMatches
	if in.Count {
		most = math.MaxInt
	}
	return &retrieve.Search{
		Pattern: pattern, Invert: in.Invert, Count: in.Count, Context: in.Context, MaxMatches: cmp.Or(in.MaxMatches, most), Budget: room, Named: in.Log == "",
		NoHints: in.NoHints,
	}, nil
}

// logsToSearch returns the logs newest first, and the line at which to begin in the first. In a fleet it leaves all but a named one to searchFleet.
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
	if in.Log == "" && x.Fleet == nil {
		logs = slices.AppendSeq(logs, x.ownLogs(project, logsOfSubject(in), first))
	}
	return logs, line, nil
}
