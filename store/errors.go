package store

import (
	"errors"
	"fmt"
)

// The kinds of refusal. Match them with errors.Is; an error's text names the cause.
var (
	ErrInvalid  = errors.New("invalid")
	ErrNotFound = errors.New("not found")
	ErrConflict = errors.New("conflict")
	ErrCapacity = errors.New("over capacity")
	ErrDamaged  = errors.New("damaged")
	// ErrFailed means that a commit failed, and may or may not be on disk. Only a new Open can tell.
	ErrFailed = errors.New("a commit failed, so the store must be opened again")
	ErrClosed = errors.New("the store is closed")
)

type refusal struct {
	kind error
	text string
}

func (r refusal) Error() string { return r.text }
func (r refusal) Unwrap() error { return r.kind }

func refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Sprintf(format, args...)}
}

// noArtifact is the same for every reason, so that it tells nothing of other subjects or projects.
func noArtifact() error { return refuse(ErrNotFound, "no such artifact") }

// NoProject is the answer for a project that does not exist.
func NoProject(name string) error {
	return refuse(ErrNotFound, "no project %q: create it with `spillway project create`", name)
}

// damageError is an ErrDamaged. Its text is what was found.
type damageError string

func (d damageError) Error() string {
	return "the store is damaged: " + string(d) + "; `spillway restore --replace` puts a backup in its place"
}
func (damageError) Unwrap() error { return ErrDamaged }

func damaged(format string, args ...any) error { return damageError(fmt.Sprintf(format, args...)) }

// DamageOf returns what an ErrDamaged found, without its advice.
func DamageOf(err error) string {
	found, _ := errors.AsType[damageError](err)
	return string(found)
}
