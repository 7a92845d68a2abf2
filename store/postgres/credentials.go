package postgres

import (
	"slices"

	"github.com/google/uuid"

	"spillway/spill/history"
	"spillway/store"
)

// Authenticate finds the credential of a token that is known, unrevoked and unexpired. A token
// that the host has just seen needs no round trip, for as long as its polls are answered.
func (db *DB) Authenticate(token string) (c store.Credential, ok bool, err error) {
	digest := store.DigestOf(token)
	if c, found := db.contact.recall(digest); found {
		return c, c.Works(db.now()), nil
	}
	var serial int64
	err = db.ask(prompt, func(s *session) {
		s.queue(`SELECT record, serial FROM spillway.credentials, spillway.fleet WHERE digest = $1`, digest).into(asJSON{&c}, &serial)
	})
	if err != nil || c.Digest != digest {
		return store.Credential{}, false, err
	}
	db.contact.remember(c, serial)
	return c, c.Works(db.now()), nil
}

// Issue is as store.Store.Issue.
func (db *DB) Issue(by store.Actor, g store.Grant) (c store.Credential, token string, err error) {
	if c, token, err = g.Credential(by.Project, db.now()); err != nil {
		return c, "", err
	}
	// The mark takes 5 of the token's 256 bits.
	token = history.FleetTokenPrefix + token[len(history.FleetTokenPrefix):]
	c.Digest = store.DigestOf(token)
	return c, token, db.transact(prompt, func(s *session) error {
		s.saveCredential(c)
		if err := s.send(); err != nil {
			return err
		}
		s.addAudit(by, "credential.issue", 1)
		return nil
	})
}

// saveCredential adds a credential. The only change that it makes to one that exists is to revoke it.
func (s *session) saveCredential(c store.Credential) {
	s.queue(`INSERT INTO spillway.credentials AS old VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET revoked = true, record = excluded.record WHERE excluded.revoked AND NOT old.revoked`,
		c.ID, c.Digest, c.Project, !c.Revoked.IsZero(), encode(c))
}

// Revoke is as store.Store.Revoke.
func (db *DB) Revoke(by store.Actor, id uuid.UUID) (c store.Credential, err error) {
	err = db.transact(prompt, func(s *session) error {
		s.queue(`SELECT record FROM spillway.credentials WHERE id = $1 FOR UPDATE`, id).into(asJSON{&c})
		if err := s.send(); err != nil {
			return err
		}
		if c.Digest == "" {
			return store.NoCredential(id)
		}
		if c.Revoked.IsZero() {
			c.Revoked = s.now.Time()
			s.saveCredential(c)
			s.takeSerial()
			s.addAudit(store.Actor{Project: c.Project, Principal: by.Principal}, "credential.revoke", 1)
		}
		return nil
	})
	return c, err
}

// Credentials returns those issued in a project, oldest first.
func (db *DB) Credentials(project string) (all []store.Credential, err error) {
	err = db.ask(prompt, func(s *session) {
		collect(s.queue(`SELECT record FROM spillway.credentials WHERE project = $1`, project), &all, scanJSON[store.Credential])
	})
	slices.SortFunc(all, func(a, b store.Credential) int { return a.Created.Compare(b.Created) })
	return all, err
}
