import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { BinaryNotFoundError, InternalError, InvalidBodyError, type SpillwayError } from "./errors.js";
import { decode } from "./wire.js";

/** Returns where the npm tarball has this machine's binary. */
export function bundledBinary(): string {
  return fileURLToPath(new URL(`../bin/${process.arch}/spillway`, import.meta.url));
}

/** Returns the bundled binary, or else the name to look for on PATH. */
export function defaultBinary(): string {
  // A bundler that emits CommonJS leaves import.meta empty.
  return import.meta.url && existsSync(bundledBinary()) ? bundledBinary() : "spillway";
}

/** Spells settings as flags, without those that are not set. */
export function flags(settings: Record<string, string | number | null | undefined>): string[] {
  return Object.entries(settings).flatMap(([name, value]) => (value == null ? [] : `--${name}=${value}`));
}

interface CallOptions {
  stdin?: string | Uint8Array;
  signal?: AbortSignal;
  Refusal?: typeof SpillwayError;
}

/** Runs the `spillway` binary, in this process's directory, environment and sandbox. */
export class Binary {
  readonly #path: string;
  readonly #daemonFlags: string[];
  readonly #token?: string;

  constructor(path: string, daemonFlags: string[], token?: string) {
    this.#path = path;
    this.#daemonFlags = daemonFlags;
    this.#token = token;
  }

  /** Returns the JSON that a subcommand prints, or throws a `Refusal` with what it says. */
  async call<Reply>(args: string[], { stdin, signal, Refusal = InvalidBodyError }: CallOptions): Promise<Reply> {
    signal?.throwIfAborted();
    const { stdout, stderr, status } = await this.#execute([...args, ...this.#daemonFlags], stdin, signal);
    if (status !== 0) signal?.throwIfAborted();
    try {
      return decode(stdout);
    } catch {
      const said = stderr.trim();
      if (said.startsWith("spillway: ")) throw new Refusal(said.slice("spillway: ".length));
      throw new InternalError(`${this.#path} gave no reply, and status ${status}. ${said}`);
    }
  }

  /** An abort sends TERM, and waits for the command to have stopped. Node's own `signal` would not wait. */
  #execute(args: string[], stdin: CallOptions["stdin"], signal?: AbortSignal) {
    // As a flag, the token would show in the list of processes.
    const env = this.#token ? { ...process.env, SPILLWAY_TOKEN: this.#token, SPILLWAY_TOKEN_FILE: undefined } : undefined;
    return new Promise<{ stdout: string; stderr: string; status: number | string | null }>((resolve, reject) => {
      const child = spawn(this.#path, args, { env });
      child.on("error", (cause: NodeJS.ErrnoException) => {
        const advice = "install Spillway's npm tarball, put its binary on PATH, or give the client a `binary`";
        const missing = cause.code === "ENOENT" || cause.code === "EACCES";
        reject(missing ? new BinaryNotFoundError(`cannot run "${this.#path}" (${cause.code}): ${advice}`, { cause }) : cause);
      });
      if (child.pid === undefined) return;
      const stop = () => child.kill();
      let [stdout, stderr] = ["", ""];
      signal?.addEventListener("abort", stop);
      child.stdout.setEncoding("utf8").on("data", (text: string) => (stdout += text));
      child.stderr.setEncoding("utf8").on("data", (text: string) => (stderr += text));
      child.stdin.on("error", () => {}).end(stdin); // if it ends without reading, it says why
      child.on("close", (status, killedBy) => {
        signal?.removeEventListener("abort", stop);
        resolve({ stdout, stderr, status: status ?? killedBy });
      });
    });
  }
}
