// Spillway as the shell tool of OpenAI's Agents SDK: shellTool({ shell: new SpillwayShell() }).
import type { Shell, ShellAction, ShellOutputResult, ShellResult } from "@openai/agents";
import { Client, type RunOptions } from "./client.js";
import { InvalidBodyError } from "./errors.js";

const maxBudget = 16 << 20;

export interface ShellOptions extends Pick<RunOptions, "cwd" | "env" | "signal"> {
  client?: Client;
  /** Seconds for each command, unless the model gives a timeout. The default is 120. */
  timeout?: number;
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
    // All of a call's output is cut at this length, which would take off the pointers.
    let room = maxOutputLength ?? undefined;
    const output: ShellOutputResult[] = [];
    for (const command of commands) {
      const toRun = commands.length - output.length;
      const maxOutputSize = room === undefined ? undefined : Math.max(1, Math.min(Math.floor(room / toRun), maxBudget));
      const result = await this.#runOne(command, { ...this.#options, timeout, maxOutputSize, sharedBudget: room !== undefined });
      output.push(result);
      if (room !== undefined) room -= result.stdout.length + result.stderr.length;
      if (result.outcome.type === "timeout") break;
    }
    return { output, maxOutputLength };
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
