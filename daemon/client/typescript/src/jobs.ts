import type { Context } from "./context.js";
import { patience, type RequestOptions } from "./daemon.js";
import { ConflictError, UnavailableError } from "./errors.js";
import type { Job, Result, Screen } from "./types.js";
import { decode, encode } from "./wire.js";

/** The result that began a job, its id, or the word "last". */
export type JobRef = Result | string;

export interface WaitOptions {
  /** A pattern. The reply comes once a line matches. */
  until?: string;
  /** The most seconds to wait. */
  wait?: number;
  /** That of an earlier reply, to get all that came after it. */
  offset?: number;
  maxOutputSize?: number;
  /** Ends the wait, and not the job. */
  signal?: AbortSignal;
}

export interface SendOptions extends WaitOptions {
  /** Keys such as "ctrl-c" or "up", in place of the newline. */
  keys?: string[];
  newline?: boolean;
  eof?: boolean;
}

/** Commands that go on after their reply. Each reply has the output that is new to its session. */
export class Jobs {
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Waits until the command ends, a line matches, or `wait` (30) seconds have passed. */
  async wait(job: JobRef, options: WaitOptions = {}): Promise<Result> {
    if (endedAtOnce(job)) return withoutOutput(job);
    // A lost reply has moved the session's place, so another try would skip its output.
    return this.#call("wait", job, options, options.offset === undefined ? "unlessLost" : "always");
  }

  /** Writes a line to a job that was run with `tty` or `input`. It answers once that has gone quiet, or a line matches. */
  send(job: JobRef, text?: string, { newline = true, ...options }: SendOptions = {}): Promise<Result> {
    return this.#call("send", job, options, "never", { text, noNewline: !newline });
  }

  /** Sends a signal such as "INT", and answers as `send` does. */
  signal(job: JobRef, name: string | number, options: WaitOptions = {}): Promise<Result> {
    return this.#call("signal", job, options, "never", { signal: String(name) });
  }

  /** Stops all of a job's processes. */
  async kill(job: JobRef, options: Pick<WaitOptions, "maxOutputSize"> = {}): Promise<Result> {
    if (endedAtOnce(job)) return withoutOutput(job);
    return this.#call("kill", job, options, "unlessLost");
  }

  /** Returns what the job's terminal shows now. */
  async screen(job: JobRef): Promise<Screen> {
    return this.#context.daemon.call("/v1/jobs/screen", this.#name(job));
  }

  /**
   * Yields all the output as it comes, with no budget, and across a restart of the daemon.
   * The last piece is not `running`, and has the job's status. For a command that never became a job, that is its result, which may be a preview.
   */
  async *follow(job: JobRef, { offset = 0, signal }: Pick<WaitOptions, "offset" | "signal"> = {}): AsyncGenerator<Result, void> {
    if (endedAtOnce(job)) {
      yield job;
      return;
    }
    const { daemon } = this.#context;
    for (let failures = 0; ; failures++) {
      try {
        for await (const line of lines(daemon.send("/v1/jobs/follow", encode({ ...this.#name(job), offset }), { timeout: 0, signal }))) {
          const piece = decode<Result>(line);
          yield piece;
          if (!piece.running) return;
          [job, offset, failures] = [piece, piece.offset ?? offset, 0];
        }
        throw new UnavailableError("the job's output stopped short");
      } catch (error) {
        await daemon.pauseOrThrow(error, failures, { signal });
      }
    }
  }

  /** Returns the jobs that run or still have a log, this session's first. */
  async list(): Promise<Job[]> {
    const { jobs } = await this.#context.daemon.call<{ jobs: Job[] | null }>("/v1/jobs/list", this.#context.caller);
    return jobs ?? [];
  }

  #name(job: JobRef): object {
    const jobId = typeof job === "string" ? job : job.jobId;
    if (jobId === undefined) throw new ConflictError("this command ended with its reply, so it is no job");
    return { ...this.#context.caller, jobId };
  }

  async #call(action: string, job: JobRef, { signal, ...fields }: WaitOptions, repeat: RequestOptions["repeat"], more?: object) {
    const options = { repeat, signal, timeout: patience + Math.max(0, fields.wait ?? 0) };
    return this.#context.daemon.call<Result>(`/v1/jobs/${action}`, { ...fields, ...more, ...this.#name(job) }, options);
  }
}

/** Reports whether a command ended with its reply, and so never became a job. */
function endedAtOnce(job: JobRef): job is Result & { jobId: undefined } {
  return typeof job !== "string" && job.jobId === undefined;
}

function withoutOutput(result: Result): Result {
  return { ...result, stdout: "", stderr: "" };
}

async function* lines(parts: AsyncIterable<string>): AsyncGenerator<string, void> {
  let rest = "";
  for await (const part of parts) {
    const whole = (rest + part).split("\n");
    rest = whole.pop() ?? "";
    yield* whole;
  }
}
