package store

import (
	"slices"
	"strings"

	"github.com/google/uuid"

	"spillway/spill/history"
)

// format1Command is what each log's entry said of its command in format 1, which had no runs.
type format1Command struct {
	Command  string `json:"command,omitempty"`
	Cwd      string `json:"cwd,omitempty"`
	Job      bool   `json:"job,omitempty"`
	ExitCode *int   `json:"exit_code,omitempty"`
	TimedOut bool   `json:"timed_out,omitempty"`
}

// migrateFormat1 gives a run to every log that has none. It goes by the records and not by the
// format file, so it also serves a restored backup, and goes on where a crash cut it short.
func (s *Store) migrateFormat1() error {
	for name, p := range s.current().projects {
		byRun := map[string][]*Record{}
		var ids []string
		for log := range ascending(p.logs) {
			if log.Log.Run != "" {
				continue
			}
			id := format1RunID(log)
			if byRun[id] = append(byRun[id], log); len(byRun[id]) == 1 {
				ids = append(ids, id)
			}
		}
		// A run has at most two logs, so each of these commits is one transaction.
		for some := range slices.Chunk(ids, editsPerTxn/3) {
			err := s.write(func(b *batch) error {
				p, err := b.edit(name)
				for i := 0; err == nil && i < len(some); i++ {
					err = b.migrateRun(p, some[i], byRun[some[i]])
				}
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// format1RunID is the id that the logs of one command have in common in their names.
func format1RunID(log *Record) string {
	_, id, _ := strings.Cut(strings.TrimSuffix(log.Name, ".txt"), "_")
	return id
}

func (b *batch) migrateRun(p *project, id string, logs []*Record) error {
	// stdout sorts last, and is the log that says whether a job has ended.
	main := slices.MaxFunc(logs, func(a, b *Record) int { return strings.Compare(a.Name, b.Name) })
	old := main.Log.format1Command
	run := Run{TempDir: main.Log.TempDir, Run: history.Run{
		ID: id, Order: main.Created.Time().UnixNano(), Subject: main.Subject, Command: old.Command, Cwd: old.Cwd, Started: main.Created.Time(), Job: old.Job,
		Unlisted: strings.HasPrefix(main.Name, "later_"),
	}}
	if !main.Running() {
		run.End = &history.End{Time: main.Updated.Time(), Duration: main.Updated.Time().Sub(main.Created.Time()), ExitCode: old.ExitCode, TimedOut: old.TimedOut}
		for _, log := range logs {
			run.End.CountFormat1Log(log.Bytes+log.Log.Dropped, log.Log.Budget)
		}
	}
	// The same logs give the run the same source, by which a fleet knows that it has it already.
	saved, err := b.saveRun(p, run, uuid.NewSHA1(main.Source, []byte(KindRun)))
	if err != nil {
		return err
	}
	for _, old := range logs {
		r, log := *old, *old.Log
		log.Run, log.Order, log.format1Command, r.Log = id, saved.Run.Order, format1Command{}, &log
		b.save(p, old, &r)
	}
	return nil
}
