package store

import (
	"iter"
	"slices"
	"time"

	"github.com/google/uuid"
)

// Membership ties a data directory to its fleet. No backup holds it.
type Membership struct {
	// Host is the directory's id in the fleet.
	Host uuid.UUID `json:"host"`
	// Fleet is the id of the fleet's database. It is zero until the host has joined.
	Fleet uuid.UUID `json:"fleet,omitzero"`
	// Bucket is where its shipped logs have gone, if anywhere.
	Bucket string `json:"bucket,omitempty"`
	// Position is the number, in the fleet's feed of changes, up to which the host has applied every erasure.
	Position int64 `json:"position"`
	// LastErasure is the id of the last that it has applied. A database that lacks it has gone back.
	LastErasure uuid.UUID `json:"last_erasure,omitzero"`
	// Deliveries counts the transactions in which the host has shipped runs.
	Deliveries int64 `json:"deliveries,omitzero"`
	// ClockAhead is how far the host's clock was ahead of the database's when they were last in contact.
	ClockAhead time.Duration `json:"clock_ahead,omitzero"`
}

// Membership is zero on a host that was never given a database.
func (s *Store) Membership() Membership { return s.state.Load().membership }

// SetMembership returns once it is on disk.
func (s *Store) SetMembership(m Membership) error {
	return s.write(func(b *batch) error {
		b.setMembership(m)
		return nil
	})
}

func (b *batch) setMembership(m Membership) {
	b.membership = m
	b.edits = append(b.edits, plain([]byte{membershipSpace}, m))
}

func (l *loader) readMembership(e edit) error {
	if !e.decode(&l.membership) {
		l.faults = append(l.faults, "the note of which fleet this host is in is damaged, so it joins as a new host")
	}
	return nil
}

// Mirror gives a project the settings that it has in the fleet, and creates it if need be.
func (s *Store) Mirror(settings Project) error {
	known, err := s.Project(settings.Name)
	if err != nil {
		return s.write(func(b *batch) error {
			if b.projects[settings.Name] == nil {
				b.addProject(settings)
			}
			return nil
		})
	}
	if known.Project == settings {
		return nil
	}
	return s.writeAndEvict(settings.Name, "", func(b *batch, p *project) error {
		p.Project, b.edits = settings, append(b.edits, settings.edit())
		return nil
	})
}

// Artifacts yields all of a project's artifacts, also those that have expired.
func (s *Store) Artifacts(project string) iter.Seq[*Record] {
	return ascending(s.projectOrEmpty(project).byExpiry)
}

// DropCredentials ends the issued credentials on this host, once they are in the fleet. It revokes none, since a backup would carry that there.
func (s *Store) DropCredentials() error {
	return s.write(func(b *batch) error {
		for _, c := range b.credentials {
			if c.Access != Owner && c.Works(b.now) {
				c.LeftOut = true
				b.saveCredential(c)
			}
		}
		return nil
	})
}

// DropArtifacts removes a project's artifacts, once they are in the fleet.
// It leaves their ids unspent, or a later backup of this host would keep them out of any fleet.
func (s *Store) DropArtifacts(name string) error {
	var unspend []edit
	err := s.removeInBulk(name, func(b *batch, p *project) {
		for r := range ascending(p.byExpiry.Clone()) {
			b.drop(p, r, false)
			unspend = append(unspend, edit{key: dbKey(spentSpace, r.ref())})
		}
	})
	if err != nil {
		return err
	}
	for some := range slices.Chunk(unspend, editsPerTxn) {
		err := s.write(func(b *batch) error {
			b.edits = append(b.edits, some...)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
