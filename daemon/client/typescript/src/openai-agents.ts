// Spillway as the shell tool of OpenAI's Agents SDK: shellTool({ shell: new SpillwayShell() }).
import type { Shell, ShellAction, ShellOutputResult, ShellResult } from "@openai/agents";
import { Client, type RunOptions } from "./client.js";
import { InvalidBodyError } from "./errors.js";
import { defaultBudget } from "./oversize.js";

export interface ShellOptions extends Pick<RunOptions, "cwd" | "env" | "signal"> {
  client?: Client;
  /** Seconds for each command, unless the model gives a timeout. The default is 120. */
  timeout?: number;
  /** Bytes of each stream, by default 10,000. The model may ask for less, and not for more. */
  maxOutputSize?: number;
}

/** Runs a shell call's commands in turn, and stops at one that times out. */
export class SpillwayShell implements Shell {
  readonly #client: Client;
  readonly #options: RunOptions;

  constructor({ client = new Client(), timeout = 120, ...options }: ShellOptions = {}) {
    this.#client = client;
    this.#options = { ...options, timeout };
  }

  async run({ commands, timeoutMs, maxOutputLength }: ShellAction): Promise<ShellResult> {
    const timeout = timeoutMs ? timeoutMs / 1000 : this.#options.timeout;
    let room = maxOutputLength ?? Infinity;
    const output: ShellOutputResult[] = [];
    for (const command of commands) {
      const share = Math.floor(room / (commands.length - output.length));
      const result = await this.#runOne(command, { ...this.#options, timeout, ...this.#budget(share) });
      output.push(result);
      room -= result.stdout.length + result.stderr.length;
      if (result.outcome.type === "timeout") break;
    }
    return { output, maxOutputLength };
  }

  /** A call's output is cut at the model's limit, which would take off the pointers. */
  #budget(share: number): RunOptions {
    const most = this.#options.maxOutputSize || defaultBudget;
    return share < 2 * most ? { maxOutputSize: Math.max(1, Math.min(share, most)), sharedBudget: true } : { maxOutputSize: most };
  }

  async #runOne(command: string, options: RunOptions): Promise<ShellOutputResult> {
    try {
      const { stdout, stderr, timedOut, status } = await this.#client.run(command, options);
      return { stdout, stderr, outcome: timedOut ? { type: "timeout" } : { type: "exit", exitCode: status } };
    } catch (error) {
      if (!(error instanceof InvalidBodyError)) throw error;
      // Throwing would lose the earlier commands' output.
      return { stdout: "", stderr: `spillway: ${error.message}\n`, outcome: { type: "exit", exitCode: 125 } };
    }
  }
}
