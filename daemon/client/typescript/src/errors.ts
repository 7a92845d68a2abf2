/** The base of all of Spillway's errors. A command that fails is a result, and not an error. */
export class SpillwayError extends Error {
  override readonly name: string = this.constructor.name;
  /** The daemon's error code. */
  readonly code: string = "";
}

/** The token is missing, unknown, revoked or expired. */
export class UnauthenticatedError extends SpillwayError {
  override readonly code = "unauthenticated";
}

/** The token's access does not cover the request. */
export class ForbiddenError extends SpillwayError {
  override readonly code = "forbidden";
}

/** An argument is bad, or past a limit. */
export class InvalidBodyError extends SpillwayError {
  override readonly code: string = "invalid_body";
}

/** An artifact's name, kind, id or content is bad, or past a limit. */
export class InvalidArtifactError extends InvalidBodyError {
  override readonly code = "invalid_artifact";
}

/** An export has a bad selector. */
export class InvalidExportError extends InvalidBodyError {
  override readonly code = "invalid_export";
}

/** An erasure has a bad selector. */
export class InvalidErasureError extends InvalidBodyError {
  override readonly code = "invalid_erasure";
}

/** An export or an erasure has no selector. */
export class NoSubjectError extends InvalidBodyError {
  override readonly code = "no_subject";
}

/** It is unknown, deleted, erased, expired, or someone else's. */
export class NotFoundError extends SpillwayError {
  override readonly code = "not_found";
}

/** The run's subject was erased. */
export class ErasedError extends SpillwayError {
  override readonly code = "erased";
}

/** The route takes another HTTP method. */
export class MethodNotAllowedError extends SpillwayError {
  override readonly code = "method_not_allowed";
}

/** It is in the wrong state for the request, as a job that has ended is for input. */
export class ConflictError extends SpillwayError {
  override readonly code: string = "conflict";
}

/** The artifact is not at the expected version, or its id is used up. */
export class ArtifactConflictError extends ConflictError {
  override readonly code = "artifact_conflict";
}

/** The project is over an allowance, or the disk is at its floor. */
export class StorageCapacityError extends SpillwayError {
  override readonly code = "storage_capacity";
}

/** Too much is in flight, and still was after several tries. */
export class RateLimitedError extends SpillwayError {
  override readonly code = "rate_limited";
}

/** What is on disk is no longer what was saved. */
export class StoreDamagedError extends SpillwayError {
  override readonly code = "store_damaged";
}

/** Spillway itself failed. */
export class InternalError extends SpillwayError {
  override readonly code = "internal";
}

/** The daemon cannot be started or reached, is stopping, or hung up. */
export class UnavailableError extends SpillwayError {
  override readonly code = "unavailable";
}

/** There is no `spillway` binary that can be run. */
export class BinaryNotFoundError extends SpillwayError {}
