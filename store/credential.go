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

// digest is a token's SHA-256, in hex.
type digest string

// Credential is a token's rights. The token itself is not kept.
type Credential struct {
	ID      uuid.UUID `json:"id"`
	Project string    `json:"project"`
	Label   string    `json:"label"`
	Access  Access    `json:"access"`
	Exec    bool      `json:"exec"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	Revoked time.Time `json:"revoked,omitzero"`
	Digest  digest    `json:"digest"`
	// LeftOut marks one that was not in a restored backup. It neither works nor shows in
	// lists, and is kept so that the restore of a later backup knows that nobody revoked it.
	LeftOut bool `json:"left_out,omitempty"`
}

// NewToken returns 256 random bits, in a shape that the masker knows.
func NewToken() string {
	var secret [32]byte
	rand.Read(secret[:])
	return "spw_" + strings.ToLower(base32.StdEncoding.WithPadding(base32.NoPadding).EncodeToString(secret[:]))
}

func digestOf(token string) digest {
	sum := sha256.Sum256([]byte(token))
	return digest(hex.EncodeToString(sum[:]))
}

// Authenticate finds the credential of a token that is known, unrevoked and unexpired.
func (s *Store) Authenticate(token string) (Credential, bool) {
	c, ok := s.state.Load().credentials[digestOf(token)]
	return c, ok && !c.LeftOut && c.Revoked.IsZero() && (c.Expires.IsZero() || s.now().Before(c.Expires))
}

// SetOwnerToken makes token the owner's, in place of any other.
func (s *Store) SetOwnerToken(token string) error {
	return s.write(func(b *batch) error {
		if c, ok := b.credentials[digestOf(token)]; ok && c.Access != Owner {
			return refuse(ErrConflict, "the token given to `spillway serve` is an issued credential's, and cannot be the owner's: unset SPILLWAY_TOKEN")
		}
		owner := Credential{ID: uuid.New(), Project: DefaultProject, Access: Owner, Exec: true, Created: b.now}
		for _, c := range b.credentials {
			if c.Access == Owner {
				owner = c
			}
		}
		if old := owner.Digest; old != digestOf(token) {
			owner.Digest = digestOf(token)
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

// Issue creates a credential in the actor's project, and returns its token this once.
func (s *Store) Issue(by Actor, g Grant) (c Credential, token string, err error) {
	switch {
	case g.Access != ReadOnly && g.Access != Agent && g.Access != ReadWrite:
		return c, "", refuse(ErrInvalid, "access must be read_only, agent or read_write")
	case g.Exec && g.Access == ReadOnly:
		return c, "", refuse(ErrInvalid, "a read_only credential cannot have the exec right")
	case g.Lifetime < 0:
		return c, "", refuse(ErrInvalid, "a credential's lifetime cannot be negative")
	}
	if err := checkLabel("label", g.Label, MaxName); err != nil {
		return c, "", err
	}
	token = NewToken()
	err = s.write(func(b *batch) error {
		if _, err := b.project(by.Project); err != nil {
			return err
		}
		c = Credential{
			ID: uuid.New(), Project: by.Project, Label: g.Label, Access: g.Access, Exec: g.Exec,
			Created: b.now, Digest: digestOf(token),
		}
		if g.Lifetime > 0 {
			c.Expires = b.now.Add(g.Lifetime)
		}
		b.saveCredential(c)
		b.audit(by, "credential.issue", 1)
		return nil
	})
	return c, token, err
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
		return refuse(ErrNotFound, "no credential %s: see `spillway credential list`", id)
	})
	return revoked, err
}

// Credentials returns those issued in a project, oldest first.
func (s *Store) Credentials(project string) []Credential {
	all := slices.SortedFunc(maps.Values(s.state.Load().credentials), func(a, b Credential) int { return a.Created.Compare(b.Created) })
	return slices.DeleteFunc(all, func(c Credential) bool { return c.Project != project || c.Access == Owner || c.LeftOut })
}

func (b *batch) saveCredential(c Credential) {
	b.credentials = maps.Clone(b.credentials)
	b.credentials[c.Digest] = c
	b.edits = append(b.edits, plain(dbKey(credentialSpace, string(c.ID[:])), c))
}
