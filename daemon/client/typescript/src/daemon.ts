import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { Client as Connection, errors as httpErrors } from "undici";
import type { Binary } from "./binary.js";
import { RateLimitedError, SpillwayError, UnauthenticatedError, UnavailableError } from "./errors.js";
import { refusal } from "./refusal.js";
import { decode, encode } from "./wire.js";

/** Seconds after which a daemon that has not answered counts as frozen. */
export const patience = 60;

/** Milliseconds between one request's tries. Together they outlast a daemon's restart. */
const pauses = [0, 100, 400, 1000, 1000, 2000, 2000, 3000];

/** No daemon took the request, so any request may be made again. */
class NotSentError extends UnavailableError {
  override readonly name = "UnavailableError";
}

/** The reply was lost, so the request may have had all of its effect. */
class HungUpError extends UnavailableError {
  override readonly name = "UnavailableError";
}

/** The daemon took the request and stayed silent, so another try would only wait again. */
class FrozenError extends UnavailableError {
  override readonly name = "UnavailableError";
}

/** Strips what an editor puts around a token. */
export function cleanToken(text: string): string {
  const token = text.trim();
  if (!/^[!-~]+$/.test(token)) throw new UnauthenticatedError("a token is one line of ASCII");
  return token;
}

interface Address {
  socket: string;
  tokenFile?: string;
}

export interface RequestOptions {
  /** When a request that has reached the daemon may be made again. "unlessLost" takes the daemon's word that it is unavailable. */
  repeat?: "always" | "unlessLost" | "never";
  /** In seconds. 0 waits for ever. */
  timeout?: number;
  signal?: AbortSignal;
}

/** Requests to the daemon: finding it, starting it, and trying again where that is safe. */
export class Daemon {
  readonly #binary: Binary;
  readonly #token?: string;
  readonly #project?: string;
  /** A client that was given a socket and a token needs no binary to find the daemon, and starts none. */
  readonly #fixed?: Address;
  #address?: Address;
  #hasAnswered = false;

  constructor(binary: Binary, { socket, token, project }: { socket?: string; token?: string; project?: string }) {
    this.#binary = binary;
    this.#token = token;
    this.#project = project;
    this.#address = this.#fixed = socket && token ? { socket } : undefined;
  }

  async call<Reply>(path: string, fields: object, options?: RequestOptions): Promise<Reply> {
    return decode(await this.callWithText(path, encode(fields), options));
  }

  async callWithText(path: string, body: string, options: RequestOptions = {}): Promise<string> {
    for (let failures = 0; ; failures++) {
      try {
        let text = "";
        for await (const part of this.send(path, body, options)) text += part;
        return text;
      } catch (error) {
        await this.pauseOrThrow(error, failures, options);
      }
    }
  }

  /** Yields the items of a list, and fetches each page when it is needed. */
  async *pages<Item>(path: string, key: string, fields: object): AsyncGenerator<Item, void> {
    let after: string | undefined;
    do {
      const page = await this.call<{ [key: string]: unknown; next?: { id: string } }>(path, { ...fields, after, limit: 100 });
      yield* (page[key] ?? []) as Item[];
      after = page.next?.id;
    } while (after);
  }

  /** Waits before another try, or throws the error if none would be safe or of use. */
  async pauseOrThrow(error: unknown, failures: number, { repeat = "always", signal }: RequestOptions): Promise<void> {
    signal?.throwIfAborted();
    let tryAgain = error instanceof RateLimitedError;
    if (error instanceof NotSentError) {
      tryAgain = this.#hasAnswered; // a wrong address fails at once
    } else if (error instanceof HungUpError) {
      tryAgain = repeat === "always";
    } else if (error instanceof UnavailableError) {
      tryAgain = repeat !== "never" && !(error instanceof FrozenError);
    }
    if (!tryAgain || failures >= pauses.length) throw error;
    await sleep(pauses[failures], undefined, { signal }).catch(() => signal?.throwIfAborted());
  }

  /**
   * Makes one try, and yields the reply's body as it comes. Each has a connection of its
   * own, which costs little on a Unix socket, so that a client has nothing to close.
   */
  async *send(path: string, body: string, { timeout = patience, signal }: RequestOptions): AsyncGenerator<string, void> {
    const address = (this.#address ??= await this.#binary.call<Address>(["start", "--json"], { Refusal: NotSentError, signal }));
    const headers = await this.#headers(address);
    const limit = Math.min(Math.ceil(timeout * 1000), 2 ** 31 - 1);
    const connection = new Connection("http://localhost", { socketPath: address.socket, headersTimeout: limit, bodyTimeout: limit });
    try {
      const response = await connection.request({ method: "POST", path, headers, body, signal });
      this.#hasAnswered = true;
      if (response.statusCode !== 200) throw refusal(response.statusCode, await response.body.text());
      const utf8 = new TextDecoder();
      for await (const part of response.body) yield utf8.decode(part as Buffer, { stream: true });
    } catch (cause) {
      throw this.#translate(cause as NodeJS.ErrnoException, address);
    } finally {
      await connection.destroy();
    }
  }

  #translate(cause: NodeJS.ErrnoException, address: Address): Error {
    if (cause instanceof SpillwayError || cause instanceof httpErrors.InvalidArgumentError) return cause;
    if (cause.syscall === "connect") {
      this.#address = this.#fixed;
      return new NotSentError(`cannot connect to ${address.socket}: ${cause.code}`, { cause });
    }
    if (cause instanceof httpErrors.HeadersTimeoutError || cause instanceof httpErrors.BodyTimeoutError) {
      return new FrozenError("the daemon does not answer: see `spillway status`", { cause });
    }
    return new HungUpError("the daemon hung up without an answer", { cause });
  }

  async #headers({ tokenFile }: Address): Promise<Record<string, string | undefined>> {
    let token = this.#token ?? process.env.SPILLWAY_TOKEN ?? "";
    if (tokenFile) {
      // The file is read each time, because a daemon on a new data directory writes a new one.
      token = await readFile(tokenFile, "utf8").catch((cause: Error) => {
        throw new UnauthenticatedError(`cannot read the token: ${cause.message}`, { cause });
      });
    }
    return { authorization: `Bearer ${cleanToken(token)}`, "content-type": "application/json", "spillway-project": this.#project };
  }
}
