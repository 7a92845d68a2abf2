package api

import "fmt"

// Code is the kind of an Error. Match one with errors.Is(err, api.NotFound).
type Code string

// Every code that the daemon answers with.
const (
	Unauthenticated  Code = "unauthenticated"
	Forbidden        Code = "forbidden"
	InvalidArtifact  Code = "invalid_artifact"
	InvalidBody      Code = "invalid_body"
	InvalidExport    Code = "invalid_export"
	InvalidErasure   Code = "invalid_erasure"
	NoSubject        Code = "no_subject"
	NotFound         Code = "not_found"
	Erased           Code = "erased"
	MethodNotAllowed Code = "method_not_allowed"
	ArtifactConflict Code = "artifact_conflict"
	Conflict         Code = "conflict"
	StorageCapacity  Code = "storage_capacity"
	RateLimited      Code = "rate_limited"
	StoreDamaged     Code = "store_damaged"
	Internal         Code = "internal"
	Unavailable      Code = "unavailable"
)

// Codes lists them all.
func Codes() []Code {
	return []Code{
		Unauthenticated, Forbidden, InvalidArtifact, InvalidBody, InvalidExport, InvalidErasure, NoSubject, NotFound, Erased,
		MethodNotAllowed, ArtifactConflict, Conflict, StorageCapacity, RateLimited, StoreDamaged, Internal, Unavailable,
	}
}

func (c Code) Error() string { return string(c) }

// Errorf returns an Error of this kind.
func (c Code) Errorf(format string, args ...any) error {
	return &Error{Code: c, Message: fmt.Sprintf(format, args...)}
}

// Error is a refusal by the daemon.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Code }

// ErrorReply is the body of every reply that is not a success.
type ErrorReply struct {
	Error *Error `json:"error"`
}

// ErrorTrailer is the HTTP trailer that says why a streamed reply stops short.
const ErrorTrailer = "Spillway-Error"

// MissingLogsTrailer follows a backup that left out logs whose files were gone: their number and, space-separated, the first of their ids.
const MissingLogsTrailer = "Spillway-Missing-Logs"
