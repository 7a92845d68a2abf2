package store

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Access is what a credential may do. Each level includes those before it.
type Access string

// The levels, from least to most. Owner is never issued.
const (
	ReadOnly  Access = "read_only"
	Agent     Access = "agent"
	ReadWrite Access = "read_write"
	Owner     Access = "owner"
)

// Covers reports whether a includes need.
func (a Access) Covers(need Access) bool {
	levels := []Access{ReadOnly, Agent, ReadWrite, Owner}
	return slices.Index(levels, a) >= slices.Index(levels, need)
}

// TokenDigest is a token's SHA-256, in hex.
type TokenDigest string

// Credential is a token's rights. The token itself is not kept.
type Credential struct {
	ID      uuid.UUID   `json:"id"`
	Project string      `json:"project"`
	Label   string      `json:"label"`
	Access  Access      `json:"access"`
	Exec    bool        `json:"exec"`
	Created time.Time   `json:"created"`
	Expires time.Time   `json:"expires,omitzero"`
	Revoked time.Time   `json:"revoked,omitzero"`
	Digest  TokenDigest `json:"digest"`
	// LeftOut marks one that was not in a restored backup, or has moved to a fleet. It neither works nor
	// shows in lists, and is kept so that the restore of a later backup knows that nobody revoked it here.
	LeftOut bool `json:"left_out,omitempty"`
}

// NewToken returns 256 random bits, in a shape that the masker knows.
func NewToken() string {
	var secret [32]byte
	rand.Read(secret[:])
	return "spw_" + strings.ToLower(base32.StdEncoding.WithPadding(base32.NoPadding).EncodeToString(secret[:]))
}

// DigestOf returns what is kept of a token.
func DigestOf(token string) TokenDigest {
	sum := sha256.Sum256([]byte(token))
	return TokenDigest(hex.EncodeToString(sum[:]))
}

// Authenticate finds the credential of a token that is known, unrevoked and unexpired.
func (s *Store) Authenticate(token string) (Credential, bool) {
	c, ok := s.state.Load().credentials[DigestOf(token)]
	return c, ok && c.Works(s.now())
}

// Works reports whether the credential is neither revoked nor expired.
func (c Credential) Works(now time.Time) bool {
	return !c.LeftOut && c.Revoked.IsZero() && (c.Expires.IsZero() || now.Before(c.Expires))
}

// IssuedAsOwner is the answer for an issued token that is given as the owner's.
func IssuedAsOwner() error {
	return Refuse(ErrConflict, "the token given to `spillway serve` is an issued credential's, and cannot be the owner's: unset SPILLWAY_TOKEN")
}

// SetOwnerToken makes token the owner's, in place of any other.
func (s *Store) SetOwnerToken(token string) error {
	return s.write(func(b *batch) error {
		if c, ok := b.credentials[DigestOf(token)]; ok && c.Access != Owner {
			return IssuedAsOwner()
		}
		owner := Credential{ID: uuid.New(), Project: DefaultProject, Access: Owner, Exec: true, Created: b.now}
		for _, c := range b.credentials {
			if c.Access == Owner {
				owner = c
			}
		}
		if old := owner.Digest; old != DigestOf(token) {
			owner.Digest = DigestOf(token)
			b.saveCredential(owner)
			delete(b.credentials, old)
			b.audit(Actor{DefaultProject, owner.ID}, "credential.owner", 1)
		}
		return nil
	})
}

// Grant describes a credential to issue. A zero Lifetime never expires.
type Grant struct {
	Label    string
	Access   Access
	Exec     bool
	Lifetime time.Duration
}

// Credential checks the grant, and makes a credential of it and that credential's token.
func (g Grant) Credential(project string, now time.Time) (c Credential, token string, err error) {
	switch {
	case g.Access != ReadOnly && g.Access != Agent && g.Access != ReadWrite:
		return c, "", Refuse(ErrInvalid, "access must be read_only, agent or read_write")
	case g.Exec && g.Access == ReadOnly:
		return c, "", Refuse(ErrInvalid, "a read_only credential cannot have the exec right")
	case g.Lifetime < 0:
		return c, "", Refuse(ErrInvalid, "a credential's lifetime cannot be negative")
	}
	token = NewToken()
	c = Credential{ID: uuid.New(), Project: project, Label: g.Label, Access: g.Access, Exec: g.Exec, Created: now, Digest: DigestOf(token)}
	if g.Lifetime > 0 {
		c.Expires = now.Add(g.Lifetime)
	}
	return c, token, checkLabel("label", g.Label, MaxName)
}

// Issue creates a credential in the actor's project, and returns its token this once.
func (s *Store) Issue(by Actor, g Grant) (c Credential, token string, err error) {
	if c, token, err = g.Credential(by.Project, s.now()); err != nil {
		return c, "", err
	}
	return c, token, s.write(func(b *batch) error {
		if _, err := b.project(by.Project); err != nil {
			return err
		}
		b.saveCredential(c)
		b.audit(by, "credential.issue", 1)
		return nil
	})
}

// Revoke ends an issued credential, in whichever project it is.
func (s *Store) Revoke(by Actor, id uuid.UUID) (revoked Credential, err error) {
	err = s.write(func(b *batch) error {
		for _, c := range b.credentials {
			if c.ID != id || c.Access == Owner {
				continue
			}
			if c.Revoked.IsZero() {
				c.Revoked, c.LeftOut = b.now, false
				b.saveCredential(c)
				b.audit(Actor{c.Project, by.Principal}, "credential.revoke", 1)
			}
			revoked = c
			return nil
		}
		return NoCredential(id)
	})
	return revoked, err
}

// NoCredential is the answer for an id that was never issued.
func NoCredential(id uuid.UUID) error {
	return Refuse(ErrNotFound, "no credential %s: see `spillway credential list`", id)
}

// Credentials returns those issued in a project, oldest first.
func (s *Store) Credentials(project string) []Credential {
	all := slices.SortedFunc(maps.Values(s.state.Load().credentials), func(a, b Credential) int { return a.Created.Compare(b.Created) })
	return slices.DeleteFunc(all, func(c Credential) bool { return c.Project != project || c.Access == Owner || c.LeftOut })
}

func (b *batch) saveCredential(c Credential) {
	b.credentials = maps.Clone(b.credentials)
	b.credentials[c.Digest] = c
	b.edits = append(b.edits, c.edit())
}
