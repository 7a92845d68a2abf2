package store

import (
	"errors"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"golang.org/x/sys/unix"
)

// Compact refills the ballast, and gives back the disk space of replaced and
// removed artifacts when enough has built up to be worth it.
func (s *Store) Compact() error {
	s.disk.refillBallast()
	if !s.churned.Load() || !s.wasteful() {
		return nil
	}
	// It takes space to give some back, and the ballast is not spent on that: a program that goes on filling the disk would get it all.
	if free, total := s.disk.space(); free < room(total) {
		return nil
	}
	s.churned.Store(false)
	// Badger learns what is garbage only by compacting its tables, which DropPrefix
	// forces. That fails writes meanwhile, so it runs on the committer.
	err := s.write(func(*batch) error {
		dummy := dbKey(compactionSpace, "")
		if err := s.db.apply([]edit{{key: dummy, value: []byte{}}}); err != nil {
			return err
		}
		return s.db.maintain(func() error { return s.db.DropPrefix(dummy) })
	})
	// So does each file's rewrite, which in Badger 4.9 races with a concurrent write. Writes go on between files.
	for err == nil {
		err = s.write(func(*batch) error {
			if err := s.disk.makeRoom(); err != nil {
				return err
			}
			return s.db.maintain(func() error { return s.db.RunValueLogGC(0.5) })
		})
	}
	if errors.Is(err, badger.ErrNoRewrite) {
		return nil
	}
	return err
}

func (s *Store) wasteful() bool {
	const recordOverhead = 1 << 10
	var live, held int64
	for _, p := range s.current().projects {
		live += p.usage.ArtifactBytes + recordOverhead*int64(p.byKindAndID.Len())
	}
	files, _ := filepath.Glob(filepath.Join(s.db.Opts().Dir, "*.vlog"))
	for _, file := range files {
		var stat unix.Stat_t
		if unix.Stat(file, &stat) == nil {
			held += stat.Blocks * 512 // the newest is sparse
		}
	}
	if s.disk.checkFloor() != nil {
		return held > live+valueLogBytes
	}
	return held > 2*live+2*valueLogBytes
}
