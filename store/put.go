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
	checked, err := put.Check()
	if err != nil {
		return nil, false, err
	}
	err = s.write(func(b *batch) error {
		txn, err := b.begin(by.Project)
		if err == nil {
			r, replayed, err = checked.Apply(txn, by)
		}
		return err
	})
	return r, replayed, err
}

// CheckedPut is a well-formed Put, with the work done that needs no transaction.
type CheckedPut struct {
	Put
	sum putDigest
}

// Check refuses a malformed put.
func (put Put) Check() (CheckedPut, error) {
	if len(put.Content) > MaxContent {
		return CheckedPut{}, Refuse(ErrInvalid, "content is %d bytes long; the limit is %d", len(put.Content), MaxContent)
	}
	return CheckedPut{put, put.digest()}, CheckName(put.Subject, put.Kind, put.Name)
}

// CheckName refuses a subject, a kind or a name that no artifact can have.
func CheckName(subject string, kind Kind, name string) error {
	return cmp.Or(CheckSubject(subject), checkKind(kind), checkLabel("name", name, MaxName))
}

// Apply is the rule of a put.
func (put CheckedPut) Apply(txn Txn, by Actor) (r *Record, replayed bool, err error) {
	old, err := put.target(txn)
	switch {
	case err != nil:
		return nil, false, err
	case old == nil || put.Expected != nil && *put.Expected == old.Version:
		r, err = put.saveVersion(txn, by, old)
		return r, false, err
	case put.repeats(old, put.sum):
		return old, true, nil
	case put.Expected == nil:
		return nil, false, Refuse(ErrConflict, "an artifact has this id already; pass its version as expected_version to update it")
	}
	return nil, false, staleVersion()
}

// target returns the live artifact that put names, or nil if put may create it.
func (put Put) target(txn Txn) (*Record, error) {
	old, err := txn.Artifact(put.ID)
	switch {
	case err != nil:
		return nil, err
	case old != nil && !old.Expired(txn.Now()):
		if old.Subject != put.Subject || old.Kind != put.Kind {
			return nil, Refuse(ErrConflict, "an artifact's data_subject_id and kind cannot change")
		}
		return old, nil
	case put.Expected != nil:
		return nil, NoArtifact()
	}
	spent, err := txn.Spent(put.ID)
	if old != nil || spent {
		return nil, Refuse(ErrConflict, "this id was used before, and ids are single-use; pick a new one")
	}
	if err != nil || !put.UniqueName {
		return nil, err
	}
	taken, err := txn.NameTaken(put.Subject, put.Kind, put.Name)
	if taken {
		return nil, Refuse(ErrConflict, "an artifact has this name already")
	}
	return nil, err
}

func (put CheckedPut) saveVersion(txn Txn, by Actor, old *Record) (_ *Record, err error) {
	p, now, size := txn.Project(), txn.Now(), int64(len(put.Content))
	if err := p.CheckAllowance(old, size); err != nil {
		return nil, err
	}
	var r Record
	if old != nil {
		r = *old
		r.LastUpdate = &LastUpdate{old.Version, put.sum}
	} else {
		r = Record{
			ID: put.ID, Source: uuid.New(), CreateDigest: put.sum,
			Created: InstantOf(now), Expires: InstantOf(now.Add(p.lifetime(p.Artifacts.MaxAgeHours))),
		}
	}
	r.Labels = &Labels{Project: p.Name, Subject: put.Subject, Kind: put.Kind, Author: by.Principal}
	r.Version, r.Name, r.Bytes = uuid.New(), put.Name, size
	// A version is always dated after the one before, which may have come from another machine's clock. A restore into a fleet goes by that.
	r.Updated = max(InstantOf(now), r.Updated+1)
	if old == nil || old.Name != r.Name {
		if r.File, err = FreeFileName(txn, r.ID, put.WantedPath()); err != nil {
			return nil, err
		}
	}
	if err := txn.Save(old, &r, put.Content); err != nil {
		return nil, err
	}
	txn.Audit(by, "artifact.put", size)
	return &r, nil
}

// WantedPath is where the artifact shows in a mount, unless another has that path.
func (put Put) WantedPath() Path {
	if put.Name == "" {
		return Path{SafeLabel(put.Subject), put.Kind, put.ID.String()}
	}
	return Path{SafeLabel(put.Subject), put.Kind, SafeLabel(put.Name)}
}

func staleVersion() error {
	return Refuse(ErrConflict, "expected_version is not the current version; get the artifact and try again")
}
