import { randomBytes } from "node:crypto";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { Artifacts } from "./artifacts.js";
import { Binary, defaultBinary, flags } from "./binary.js";
import type { Context } from "./context.js";
import { cleanToken, Daemon } from "./daemon.js";
import { Jobs } from "./jobs.js";
import { historyFields, type HistoryQuery, Logs } from "./logs.js";
import { textIfOver } from "./oversize.js";
import type { Result, Run, Spilled } from "./types.js";
import { encode } from "./wire.js";

/** A client's settings. Each but `binary` defaults to its `SPILLWAY_` variable. */
export interface ClientOptions {
  /** The person whose data this is. A client that has one sees no other's logs or artifacts. */
  subject?: string;
  /** The agent's conversation. Without one, each client is a session of its own. */
  session?: string;
  project?: string;
  dataDir?: string;
  socket?: string;
  /** With `socket`, this makes a client of a daemon that someone else runs. */
  token?: string;
  binary?: string;
}

export interface RunOptions {
  cwd?: string;
  /** Variables to lay over this process's own. */
  env?: Record<string, string | undefined>;
  /** The command's whole standard input. */
  stdin?: string;
  /** Seconds after which it is stopped. By default it never is. */
  timeout?: number;
  /** Seconds after which it goes on as a job. */
  wait?: number;
  /** A pattern. Once a line matches, it goes on as a job. */
  until?: string;
  /** Run it on a terminal. At a prompt it goes on as a job, for `jobs.send`. */
  tty?: boolean;
  /** Keep its standard input open for `jobs.send`, with no terminal. */
  input?: boolean;
  /** Take stderr into stdout, in order. */
  merge?: boolean;
  /** Do not look into the line's pipes for hidden failures. */
  asWritten?: boolean;
  /** Bytes to return of each stream, by default 10,000. More is saved. */
  maxOutputSize?: number;
  /** Make `maxOutputSize` the budget of both streams together. */
  sharedBudget?: boolean;
  /** If false, save and record nothing. */
  spill?: boolean;
  /** Save in this folder, and not in the store. */
  spillDir?: string;
  /** If false, do not mask secrets. */
  redact?: boolean;
  /** Stops the command. Once it has stopped, the call rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface SpillOptions {
  /** Its label in the history. */
  name?: string;
  /** If this is not 0, the preview looks for the failure. */
  exitCode?: number | null;
  /** The budget, by default 10,000 bytes. */
  maxOutputSize?: number;
}

/** The binary takes a wait of 0 for one that is not set. */
const atOnce = 1e-6;

/** Spillway. It starts the daemon when it must, and needs no closing. */
export class Client {
  readonly #context: Context;

  constructor(options?: ClientOptions);
  /** @internal */
  constructor(options: ClientOptions, context: Context);
  constructor(options: ClientOptions = {}, context = makeContext(options)) {
    this.#context = context;
  }

  get artifacts(): Artifacts {
    return new Artifacts(this.#context);
  }

  get jobs(): Jobs {
    return new Jobs(this.#context);
  }

  get logs(): Logs {
    return new Logs(this.#context);
  }

  get session(): string {
    return this.#context.caller.session;
  }

  /** Returns a client of the same daemon for another person or conversation. */
  withOptions(options: Pick<ClientOptions, "subject" | "session">): Client {
    checkOptions(options, ["subject", "session"]);
    const { subject = this.#context.caller.dataSubjectId, session = this.session } = options;
    return new Client({}, { ...this.#context, caller: { dataSubjectId: subject, session } });
  }

  /** Runs a line of bash, or a list of arguments with no shell. A failure throws nothing. */
  run(command: string | readonly string[], { signal, wait, ...options }: RunOptions = {}): Promise<Result> {
    const { binary, caller } = this.#context;
    const request = { ...options, ...caller, wait: wait === 0 ? atOnce : wait, [typeof command === "string" ? "command" : "argv"]: command };
    return binary.call(["run", "--request"], { stdin: encode(request), signal });
  }

  /** Treats a text as a command's output: if it is too big, saves it and returns a preview. */
  spill(text: string | Uint8Array, { name, exitCode, maxOutputSize }: SpillOptions = {}): Promise<Spilled> {
    const { binary, caller } = this.#context;
    const settings = { name, "exit-code": exitCode, "max-output-size": maxOutputSize, subject: caller.dataSubjectId, session: caller.session };
    return binary.call(["spill", "--json", ...flags(settings)], { stdin: text });
  }

  /** Returns a value as it is if it fits the budget. Otherwise saves it, as JSON unless it is text, and returns a preview. */
  async fit<Value>(value: Value, options: SpillOptions = {}): Promise<Value | string> {
    const text = textIfOver(value, options.maxOutputSize);
    return text === undefined ? value : (await this.spill(text, options)).preview;
  }

  /** Wraps any tool's function, so that its result goes through `fit`. */
  wrap<Args extends unknown[], Value>(tool: (...args: Args) => Value, options: SpillOptions = {}) {
    const named = { name: tool.name || undefined, ...options };
    return async (...args: Args): Promise<Awaited<Value> | string> => this.fit(await tool(...args), named);
  }

  /** Yields the runs, newest first. */
  async *history(query: HistoryQuery = {}): AsyncGenerator<Run, void> {
    yield* this.#context.daemon.pages<Run>("/v1/runs/list", "runs", await historyFields(this.#context, query));
  }

  /** Posts to any route that takes and gives JSON, such as "/v1/erasures". The fields have the API's own names. */
  async request(path: `/v1/${string}`, fields: object = {}): Promise<unknown> {
    return JSON.parse(await this.#context.daemon.callWithText(path, JSON.stringify(fields), { repeat: "never", timeout: 0 }));
  }
}

function makeContext(options: ClientOptions): Context {
  checkOptions(options, ["subject", "session", "project", "dataDir", "socket", "token", "binary"]);
  const variable = (name: string) => process.env[`SPILLWAY_${name}`] || undefined;
  const absolute = (path?: string) => path && resolve(path.replace(/^~(?=\/)/, homedir));
  const socket = absolute(options.socket ?? variable("SOCKET"));
  const project = options.project ?? variable("PROJECT");
  // SPILLWAY_TOKEN_FILE comes before SPILLWAY_TOKEN, and the binary finds it.
  const given = options.token ?? (variable("TOKEN_FILE") ? undefined : variable("TOKEN"));
  const token = given && cleanToken(given);
  const daemonFlags = flags({ "data-dir": absolute(options.dataDir ?? variable("DATA_DIR")), socket, project });
  const binary = new Binary(options.binary ?? defaultBinary(), daemonFlags, token);
  return {
    binary,
    daemon: new Daemon(binary, { socket, token, project }),
    caller: {
      dataSubjectId: options.subject ?? variable("SUBJECT"),
      session: options.session ?? variable("SESSION") ?? `node-${randomBytes(6).toString("hex")}`,
    },
  };
}

/** An empty or misspelt subject, say, would silently stand for everyone's. */
function checkOptions(options: object, known: (keyof ClientOptions)[]): void {
  for (const [name, value] of Object.entries(options)) {
    if (!(known as string[]).includes(name)) throw new TypeError(`unknown option ${name}`);
    if (value === "" || value === null) throw new TypeError(`${name} cannot be empty`);
  }
}
