import * as errors from "./errors.js";

const byCode = new Map(Object.values(errors).map((Class) => [new Class().code, Class]));

/** Turns the body of a reply that is no success into an error. A newer daemon's code gets the base class. */
export function refusal(status: number, body: string): errors.SpillwayError {
  try {
    const { code, message } = (JSON.parse(body) as { error: { code: string; message: string } }).error;
    return Object.assign(new (byCode.get(code) ?? errors.SpillwayError)(message), { code });
  } catch {
    return new errors.InternalError(`the daemon answered with status ${status}`);
  }
}
