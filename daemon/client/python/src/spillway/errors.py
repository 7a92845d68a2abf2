"""An exception for each of the daemon's error codes, and for the client's own failures."""

from typing import ClassVar


class SpillwayError(Exception):
    """The base of all of them. A command that fails is a result, and not an error."""

    code: ClassVar[str] = ""


class UnauthenticatedError(SpillwayError):
    """The token is missing, unknown, revoked or expired."""

    code = "unauthenticated"


class ForbiddenError(SpillwayError):
    """The token's access does not cover the request."""

    code = "forbidden"


class InvalidBodyError(SpillwayError):
    """An argument is bad, or past a limit."""

    code = "invalid_body"


class InvalidArtifactError(InvalidBodyError):
    """An artifact's name, kind, id or content is bad, or past a limit."""

    code = "invalid_artifact"


class InvalidExportError(InvalidBodyError):
    """An export has a bad selector."""

    code = "invalid_export"


class InvalidErasureError(InvalidBodyError):
    """An erasure has a bad selector."""

    code = "invalid_erasure"


class NoSubjectError(InvalidBodyError):
    """An export or an erasure has no selector."""

    code = "no_subject"


class NotFoundError(SpillwayError):
    """It is unknown, deleted, erased, expired, or someone else's."""

    code = "not_found"


class ErasedError(SpillwayError):
    """The run's subject was erased."""

    code = "erased"


class MethodNotAllowedError(SpillwayError):
    """The route takes another HTTP method."""

    code = "method_not_allowed"


class ConflictError(SpillwayError):
    """It is in the wrong state for the request, as a job that has ended is for input."""

    code = "conflict"


class ArtifactConflictError(ConflictError):
    """The artifact is not at the expected version, or its id is used up."""

    code = "artifact_conflict"


class StorageCapacityError(SpillwayError):
    """The project is over an allowance, or the disk is at its floor."""

    code = "storage_capacity"


class RateLimitedError(SpillwayError):
    """Too much is in flight, and still was after several tries."""

    code = "rate_limited"


class StoreDamagedError(SpillwayError):
    """What is on disk is no longer what was saved."""

    code = "store_damaged"


class InternalError(SpillwayError):
    """Spillway itself failed."""

    code = "internal"


class UnavailableError(SpillwayError):
    """The daemon cannot be started or reached, is stopping, or hung up."""

    code = "unavailable"


class BinaryNotFoundError(SpillwayError):
    """There is no `spillway` binary that can be run."""


class CommandCancelledError(SpillwayError):
    """The command was stopped, because its `cancel` event was set."""


def for_code(code: str) -> type[SpillwayError]:
    """Return the class of an error code. A code from a newer daemon gets the base class."""
    return _BY_CODE.get(code, SpillwayError)


_BY_CODE = {
    value.code: value
    for value in list(globals().values())
    if isinstance(value, type) and issubclass(value, SpillwayError) and value.code
}
