import { realpath } from "node:fs/promises";
import { resolve } from "node:path";
import type { Context } from "./context.js";
import type { Excerpt, Log, Matches, Span } from "./types.js";

export interface ReadOptions extends Span {
  /** A number of last lines, in place of a range. */
  tail?: number;
  maxOutputSize?: number;
  signal?: AbortSignal;
}

export interface GrepOptions {
  /** By default all logs are searched. */
  log?: string;
  ignoreCase?: boolean;
  fixed?: boolean;
  invert?: boolean;
  count?: boolean;
  context?: number;
  maxMatches?: number;
  /** The `next` of the last reply. */
  from?: string;
  maxOutputSize?: number;
  signal?: AbortSignal;
}

export interface HistoryQuery {
  failed?: boolean;
  /** Seconds before now. */
  since?: number;
  /** Takes the runs in this folder or below it. */
  cwd?: string;
  /** By default the runs of all sessions are taken. */
  session?: string;
}

/** Saved output. A log is named by its pointer, its id, its run's id, or the word "last". */
export class Logs {
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Reads as much of a range as fits the budget. */
  read(log = "last", { signal, ...options }: ReadOptions = {}): Promise<Excerpt> {
    const { daemon, caller } = this.#context;
    return daemon.call("/v1/logs/read", { ...options, ...caller, log, noHints: true }, { signal });
  }

  /** Searches for an RE2 pattern. */
  grep(pattern: string, { signal, ...options }: GrepOptions = {}): Promise<Matches> {
    const { daemon, caller } = this.#context;
    return daemon.call("/v1/logs/grep", { ...options, ...caller, pattern, noHints: true }, { signal, timeout: 0 });
  }

  /** Yields the logs, newest first. */
  async *list(query: HistoryQuery = {}): AsyncGenerator<Log, void> {
    yield* this.#context.daemon.pages<Log>("/v1/logs/list", "logs", await historyFields(this.#context, query));
  }

  /** Deletes a log, and its file. */
  async delete(log: string): Promise<void> {
    const { daemon, caller } = this.#context;
    await daemon.call("/v1/logs/delete", { ...caller, log }, { repeatable: false });
  }
}

export async function historyFields({ caller }: Context, { cwd, ...query }: HistoryQuery): Promise<object> {
  // A run's record has no links in its directory, which may be gone by now.
  const folder = cwd && (await realpath(cwd).catch(() => resolve(cwd)));
  return { ...query, cwd: folder, dataSubjectId: caller.dataSubjectId };
}
