package store

import (
	"iter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/google/uuid"
)

// Log is what the index knows of a log besides its Record, whose Created and
// Updated are the command's start and end. The bytes are a plain file elsewhere.
type Log struct {
	// Home is the folder that its writer used, if that is not the project's own.
	Home string `json:"home,omitempty"`
	// Dir holds the file in Home's place, if the caller chose a folder.
	Dir     string `json:"dir,omitempty"`
	Command string `json:"command,omitempty"`
	Cwd     string `json:"cwd,omitempty"`
	// Budget is the most of the log that its preview showed.
	Budget  int  `json:"budget,omitempty"`
	Running bool `json:"running,omitempty"`
	// Job is set on the logs of a command that went on after its reply.
	Job bool `json:"job,omitempty"`
	// Shown is how many bytes of a job's log have been handed out.
	Shown int64 `json:"shown,omitempty"`
	// ExitCode is nil while the command runs, and if its end was never recorded.
	ExitCode *int `json:"exit_code,omitempty"`
	TimedOut bool `json:"timed_out,omitempty"`
	Masked   int  `json:"masked,omitempty"`
	// Dropped counts the bytes of output that the file does not hold.
	Dropped int64 `json:"dropped,omitempty"`
	// Checksum is the file's CRC-32C, if the writer lived to record one.
	Checksum *uint32 `json:"checksum,omitempty"`
}

// External reports whether the file is in a folder that the caller chose. It then
// counts against no limit and shows in no mount, but erasure still removes it.
func (l *Log) External() bool { return l.Dir != "" }

// LogState is a log as its writer last described it.
type LogState struct {
	Name, Subject  string
	Bytes          int64
	Started, Ended time.Time
	Log
}

func logID(name string) uuid.UUID { return uuid.NewSHA1(uuid.Nil, []byte(name)) }

func (p *project) log(name string) (*Record, bool) {
	return p.byID.Get(&Record{Kind: KindLog, ID: logID(name)})
}

func (p *project) noLog() error {
	return refuse(ErrNotFound, "no such log: logs are kept for %.0f hours, up to %s in all, unless deleted or erased; see `spillway log limits`",
		p.LogLifetime().Hours(), humanize.IBytes(uint64(p.Logs.MaxBytes)))
}

// SaveLog adds a log to the index or updates a running one, and evicts older
// logs to make room. A finished log never changes, and a removed one never returns.
func (s *Store) SaveLog(by Actor, l LogState) (saved *Record, err error) {
	if err := CheckSubject(l.Subject); err != nil {
		return nil, err
	}
	err = s.write(func(b *batch) error {
		p, err := b.edit(by.Project)
		if err != nil {
			return err
		}
		old, known := p.log(l.Name)
		if known && !old.Running() {
			saved = old
			return nil
		}
		r, err := b.nextLog(p, old, l)
		if err != nil {
			return err
		}
		b.save(p, old, r)
		if !l.Running {
			b.audit(by, "log.save", l.Bytes)
		}
		b.evict(p, r)
		saved = r
		return nil
	})
	return saved, err
}

func (b *batch) nextLog(p *project, old *Record, l LogState) (*Record, error) {
	var r Record
	if old != nil {
		r = *old
		l.Home, l.Dir = old.Log.Home, old.Log.Dir
		l.Job, l.Shown = l.Job || old.Log.Job, max(l.Shown, old.Log.Shown)
	} else {
		ref := makeRef(logClass, logID(l.Name), p.Name)
		if spent, err := b.spent(ref); err != nil {
			return nil, err
		} else if _, lost := p.lost[ref]; spent || lost {
			return nil, p.noLog()
		}
		key, err := b.newKey()
		if err != nil {
			return nil, err
		}
		r = Record{
			Project: p.Name, ID: refID(ref), Version: uuid.New(), Source: uuid.New(),
			Subject: l.Subject, Kind: KindLog, Name: l.Name, File: l.Name, Created: l.Started.UTC(), key: key,
		}
	}
	r.Bytes, r.Updated, r.Log = l.Bytes, l.Ended.UTC(), &l.Log
	return &r, nil
}

// MarkShown moves a job's reading position forward.
func (s *Store) MarkShown(projectName, name string, shown int64) error {
	return s.changeLog(projectName, name, func(b *batch, p *project, old *Record) {
		if shown > old.Log.Shown {
			r, log := *old, *old.Log
			log.Shown, r.Log = shown, &log
			b.save(p, old, &r)
		}
	})
}

// DeleteLog removes a log and its file.
func (s *Store) DeleteLog(by Actor, name string) error {
	return s.changeLog(by.Project, name, func(b *batch, p *project, r *Record) {
		b.drop(p, r, false)
		b.audit(by, "log.delete", 1)
	})
}

func (s *Store) changeLog(projectName, name string, change func(*batch, *project, *Record)) error {
	return s.write(func(b *batch) error {
		p, err := b.edit(projectName)
		if err != nil {
			return err
		}
		r, ok := p.log(name)
		if !ok {
			return p.noLog()
		}
		change(b, p, r)
		return nil
	})
}

// Log finds a log by its file's name.
func (s *Store) Log(project, name string) (*Record, error) {
	p, err := s.current().project(project)
	if err != nil {
		return nil, err
	}
	if r, ok := p.log(name); ok {
		return r, nil
	}
	if _, lost := p.lost[makeRef(logClass, logID(name), project)]; lost {
		return nil, damaged("the index entry of log %s is lost", name)
	}
	return nil, p.noLog()
}

// Logs yields a project's logs, newest first.
func (s *Store) Logs(project string) iter.Seq[*Record] { return s.LogsAfter(project, nil) }

// LogsAfter is Logs, from the one that follows after, if that is set.
func (s *Store) LogsAfter(project string, after *Record) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		switch p := s.current().projects[project]; {
		case p == nil:
		case after == nil:
			p.byStart.Descend(yield)
		default:
			p.byStart.DescendLessOrEqual(after, func(r *Record) bool { return r.ID == after.ID || yield(r) })
		}
	}
}

// RunningLogs returns the logs whose ends the index has not heard of.
func (s *Store) RunningLogs(project string) (logs []*Record) {
	if p := s.current().projects[project]; p != nil {
		p.running.Ascend(func(r *Record) bool {
			logs = append(logs, r)
			return true
		})
	}
	return logs
}

// NoLog is the answer for a log that is not to be had. It names the limits that may have taken it.
func (s *Store) NoLog(project string) error {
	p, err := s.current().project(project)
	if err != nil {
		return err
	}
	return p.noLog()
}

// evict removes the oldest finished logs until the project is within its total.
// It spares the logs of keep's command, whose pointers are about to be printed.
func (b *batch) evict(p *project, keep *Record) {
	excess := p.usage.LogBytes - p.Logs.MaxBytes
	var oldest []*Record
	p.byStart.Ascend(func(r *Record) bool {
		if excess > 0 && (keep == nil || !r.Created.Equal(keep.Created)) && r.disposable() {
			oldest = append(oldest, r)
			excess -= r.Bytes
		}
		return excess > 0
	})
	b.dropAll(p, oldest, Evicted)
}

// disposable reports whether the log limits may remove this log.
func (r *Record) disposable() bool { return !r.Log.Running && !r.Log.External() }
