package store

import (
	"cmp"

	"github.com/google/uuid"
)

// Put asks for an artifact to be created, or updated if Expected is set.
type Put struct {
	ID       uuid.UUID
	Expected *uuid.UUID
	Subject  string
	Kind     Kind
	Name     string
	Content  []byte
	// UniqueName refuses a create if the subject has an artifact of this kind and name.
	UniqueName bool
}

// Put writes an artifact. A retry of the create or of the last update changes
// nothing, and returns the current record with replayed set.
func (s *Store) Put(by Actor, put Put) (r *Record, replayed bool, err error) {
	if err := put.check(); err != nil {
		return nil, false, err
	}
	sum := put.digest()
	err = s.write(func(b *batch) error {
		p, err := b.edit(by.Project)
		if err != nil {
			return err
		}
		old, err := b.putTarget(p, put)
		if err != nil {
			return err
		}
		switch {
		case old == nil || put.Expected != nil && *put.Expected == old.Version:
			r, err = b.putVersion(by, p, old, put, sum)
			return err
		case put.repeats(old, sum):
			r, replayed = old, true
			return nil
		case put.Expected == nil:
			return refuse(ErrConflict, "an artifact has this id already; pass its version as expected_version to update it")
		}
		return staleVersion()
	})
	return r, replayed, err
}

func (put Put) check() error {
	if len(put.Content) > MaxContent {
		return refuse(ErrInvalid, "content is %d bytes long; the limit is %d", len(put.Content), MaxContent)
	}
	return cmp.Or(CheckSubject(put.Subject), checkKind(put.Kind), checkLabel("name", put.Name, MaxName))
}

// putTarget returns the live artifact that put names, or nil if put may create it.
func (b *batch) putTarget(p *project, put Put) (*Record, error) {
	if err := p.checkIntact(put.ID); err != nil {
		return nil, err
	}
	old, known := p.artifact(put.ID)
	switch {
	case known && !old.Expired(b.now):
		if old.Subject != put.Subject || old.Kind != put.Kind {
			return nil, refuse(ErrConflict, "an artifact's data_subject_id and kind cannot change")
		}
		return old, nil
	case put.Expected != nil:
		return nil, noArtifact()
	}
	spent, err := b.spent(makeRef(artifactClass, put.ID, p.Name))
	if known || spent {
		return nil, refuse(ErrConflict, "this id was used before, and ids are single-use; pick a new one")
	}
	if put.UniqueName && p.artifactNamed(put.Subject, put.Kind, put.Name, b.now) != nil {
		return nil, refuse(ErrConflict, "an artifact has this name already")
	}
	return nil, err
}

func (b *batch) putVersion(by Actor, p *project, old *Record, put Put, sum putDigest) (*Record, error) {
	size := int64(len(put.Content))
	if err := cmp.Or(p.checkAllowance(old, size), b.atFloor); err != nil {
		return nil, err
	}
	var r Record
	if old != nil {
		r = *old
		r.LastUpdate = &LastUpdate{old.Version, sum}
		b.store.churned.Store(true)
	} else {
		key, err := b.newKey()
		if err != nil {
			return nil, err
		}
		r = Record{
			ID: put.ID, Source: uuid.New(), CreateDigest: sum, key: key,
			Created: InstantOf(b.now), Expires: InstantOf(b.now.Add(p.lifetime(p.Artifacts.MaxAgeHours))),
		}
	}
	r.Labels = p.share(Labels{Project: p.Name, Subject: put.Subject, Kind: put.Kind, Author: by.Principal})
	r.Version, r.Name, r.Bytes, r.Updated = uuid.New(), put.Name, size, InstantOf(b.now)
	if old == nil || old.Name != r.Name {
		r.File = b.chooseFile(p, &r)
	}
	r.shareStrings()
	b.save(p, old, &r)
	b.edits = append(b.edits, edit{key: dbKey(contentSpace, r.ref()), value: r.sealContent(put.Content)})
	b.audit(by, "artifact.put", size)
	return &r, nil
}

func staleVersion() error {
	return refuse(ErrConflict, "expected_version is not the current version; get the artifact and try again")
}
