package store

import (
	"errors"
	"fmt"
	"slices"
	"unique"

	"github.com/dgraph-io/badger/v4"
)

// loader rebuilds the indexes, and compares Badger with the key file's claims to find what either has lost.
type loader struct {
	*state
	store     *Store
	txn       *badger.Txn
	slots     slotTable
	claims    map[string]claim // those not yet matched with a record
	inUse     []bool           // by slot
	journaled map[string]bool
	records   map[string][]*Record // by project
	repairs   []edit
}

func (s *Store) load() error {
	slots, err := s.keys.read()
	if err != nil {
		return err
	}
	l := &loader{
		state:     &state{projects: map[string]*project{}, credentials: map[digest]Credential{}},
		store:     s,
		slots:     slots,
		claims:    slots.claims(),
		inUse:     make([]bool, s.keys.slots),
		records:   map[string][]*Record{},
		journaled: map[string]bool{},
	}
	if err := s.db.view(l.readAll); err != nil {
		return err
	}
	if err := s.db.apply(l.repairs); err != nil {
		return err
	}
	s.state.Store(l.state)

	// A spare key may have sealed a write that a crash cut short, so none is kept.
	var spare []uint32
	for slot, used := range l.inUse {
		if !used {
			spare = append(spare, uint32(slot))
		}
	}
	return s.keys.renew(spare)
}

func (l *loader) readAll(txn *badger.Txn) error {
	l.txn = txn
	err := errors.Join(
		scan(txn, []byte{projectSpace}, "", l.readProject),
		scan(txn, []byte{credentialSpace}, "", l.readCredential),
		scan(txn, []byte{tombstoneSpace}, "", l.readTombstone),
		scan(txn, []byte{journalSpace}, "", l.readJournal),
		scan(txn, []byte{recordSpace}, "", l.readRecord),
	)
	for name, records := range l.records {
		l.projectOrDefaults(name).addAll(records)
	}
	for ref, c := range l.claims {
		l.inUse[c.slot] = true
		l.setAside(ref, pendingDelete{slots: []uint32{c.slot}})
	}
	return err
}

func (l *loader) readProject(e edit) error {
	var settings Project
	if e.decode(&settings) {
		l.projects[settings.Name] = newProject(settings)
	} else if name := string(e.key[1:]); CheckProjectName(name) == nil {
		l.projectOrDefaults(name)
	}
	return nil
}

// projectOrDefaults stands in for settings that damage has taken, so that the project's records stay readable.
func (l *loader) projectOrDefaults(name string) *project {
	if l.projects[name] == nil {
		l.projects[name] = newProject(defaultProject(name, l.store.now()))
		l.faults = append(l.faults, fmt.Sprintf("the settings of project %s are damaged, and the defaults apply", name))
	}
	return l.projects[name]
}

func (l *loader) readCredential(e edit) error {
	var c Credential
	if e.decode(&c) {
		l.credentials[c.Digest] = c
	} else {
		l.faults = append(l.faults, "a credential is damaged, and its token no longer works")
		l.repairs = append(l.repairs, edit{key: slices.Clone(e.key)})
	}
	return nil
}

func (l *loader) readJournal(e edit) error {
	var refs [][]byte
	if !e.decode(&refs) {
		return damaged("the journal of an unfinished removal cannot be read")
	}
	l.store.interrupted.journal = append(l.store.interrupted.journal, slices.Clone(e.key))
	for _, ref := range refs {
		l.journaled[string(ref)] = true
		l.store.interrupted.deletes[string(ref)] = pendingDelete{erased: true}
	}
	return nil
}

func (l *loader) readRecord(e edit) error {
	if len(l.slots) == 0 {
		return damaged("the key file %s is missing or empty", l.store.keys.file.Name())
	}
	ref := string(e.key[1:])
	r := unsealRecord(ref, e.value, l.slots)
	if r == nil {
		// If the record has a claim, readAll adds its slot.
		if len(ref) > refHeader && CheckProjectName(refProject(ref)) == nil {
			l.setAside(ref, pendingDelete{})
		}
		return nil
	}
	claimed := l.claims[ref]
	delete(l.claims, ref)
	l.inUse[r.key.slot] = true
	if l.journaled[ref] || r.Revision < claimed.revision {
		l.setAside(ref, pendingDelete{record: r, slots: []uint32{r.key.slot}})
		return nil
	}
	r.shareStrings()
	l.records[r.Project] = append(l.records[r.Project], r)
	if r.Revision > claimed.revision {
		return l.store.keys.claim(r)
	}
	return nil
}

// setAside takes a record that cannot be served: it is either half removed or damaged.
func (l *loader) setAside(ref string, d pendingDelete) {
	d.erased = true
	if _, err := l.txn.Get(dbKey(spentSpace, ref)); err == nil || l.journaled[ref] {
		l.store.interrupted.deletes[ref] = d
		return
	}
	p := l.projectOrDefaults(refProject(ref))
	if p.damaged == nil {
		p.damaged = map[string]pendingDelete{}
	}
	p.damaged[ref] = d
}

// shareStrings drops the copies that decoding makes of text that many records have in common.
func (r *Record) shareStrings() {
	r.Project = unique.Make(r.Project).Value()
	r.Subject = unique.Make(r.Subject).Value()
	r.Kind = unique.Make(r.Kind).Value()
	if r.Run != nil {
		r.Run.Subject, r.Run.Session, r.Run.Cwd = r.Subject, unique.Make(r.Run.Session).Value(), unique.Make(r.Run.Cwd).Value()
	}
	if r.File == r.Name {
		r.File = r.Name // the same bytes, and no longer a second copy
	}
}
