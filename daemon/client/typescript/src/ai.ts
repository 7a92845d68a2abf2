// Tools for Vercel's AI SDK: generateText({ tools: { ...spillwayTools(), ...withSpill({ yours }) } }).
import { tool, type Tool, type ToolSet } from "ai";
import { z } from "zod";
import { Client, type RunOptions, type SpillOptions } from "./client.js";
import type { Span } from "./types.js";

export interface ToolOptions extends Pick<RunOptions, "cwd" | "env" | "maxOutputSize"> {
  client?: Client;
  /** Seconds for each command, unless the model gives a timeout. The default is 120. */
  timeout?: number;
}

type Optional<Fields> = { [Name in keyof Fields]?: Fields[Name] | null };

// An interface would not count as a ToolSet.
export type SpillwayTools = {
  execute_command: Tool<{ command: string } & Optional<{ timeout: number }>, { exitCode: number; stdout: string; stderr: string }>;
  read_log: Tool<{ log: string } & Optional<Span>, string>;
  grep_log: Tool<{ pattern: string; log: string } & Optional<{ context: number; ignoreCase: boolean; from: string }>, string>;
};

/** Models send null for an argument that they leave out. */
const optional = <Schema extends z.ZodType>(schema: Schema, description: string) => schema.nullish().describe(description);

const log = z.string().describe('the path that a preview gave, or the word "last"');

/** Returns tools that run a command, and read and search what was saved of it. */
export function spillwayTools({ client = new Client(), timeout = 120, ...options }: ToolOptions = {}): SpillwayTools {
  const { maxOutputSize } = options;
  return {
    execute_command: tool({
      description:
        "Run a line of bash. Output that is too big comes back as a preview and a path. " +
        "For the rest, give that path to read_log or grep_log, and do not run the command again.",
      inputSchema: z.object({
        command: z.string().describe("the shell line"),
        timeout: optional(z.number(), `seconds after which it is stopped; by default ${timeout}`),
      }),
      async execute(input, { abortSignal: signal }) {
        const result = await client.run(input.command, { ...options, timeout: input.timeout || timeout, signal });
        return { exitCode: result.status, stdout: result.stdout, stderr: result.stderr };
      },
    }),

    read_log: tool({
      description: "Read part of a saved log, such as the lines that a preview marked as omitted.",
      inputSchema: z.object({
        log,
        lines: optional(z.string(), "a range of lines from 1, such as 400-450 or 400-"),
        bytes: optional(z.string(), "a range of bytes from 0, for a giant line"),
      }),
      async execute({ log, lines, bytes }, { abortSignal: signal }) {
        const span = { lines: lines ?? undefined, bytes: bytes ?? undefined };
        const { text, notice, next } = await client.logs.read(log, { ...span, maxOutputSize, signal });
        return joinLines(notice, text || "the log has nothing in that range", next && `[more: read_log with ${JSON.stringify(next)}]`);
      },
    }),

    grep_log: tool({
      description: "Search a saved log, ignoring colour codes. Gives numbered lines.",
      inputSchema: z.object({
        pattern: z.string().describe("a regular expression, in RE2 syntax"),
        log,
        context: optional(z.number().int(), "lines to show around each match"),
        ignoreCase: optional(z.boolean(), "by default false"),
        from: optional(z.string(), "where to go on, from the last answer"),
      }),
      async execute({ pattern, log, context, ignoreCase, from }, { abortSignal: signal }) {
        const settings = { context: context ?? undefined, ignoreCase: ignoreCase ?? undefined, from: from ?? undefined };
        const { text, notice, next } = await client.logs.grep(pattern, log, { ...settings, maxOutputSize, signal });
        return joinLines(notice, text || "no matches", next && `[more: grep_log with ${JSON.stringify({ from: next })}]`);
      },
    }),
  };
}

function joinLines(...parts: (string | undefined)[]): string {
  return parts.flatMap((part) => (part ? part.replace(/\n$/, "") : [])).join("\n");
}

type WithSpill<T> = T extends Tool<infer Input, infer Output, infer Context> ? Tool<Input, Output | string, Context> : T;

/**
 * Returns the same tools, with a preview and a pointer in place of any result that is over the budget.
 * A tool with a `toModelOutput` already decides what the model sees, and is left as it is.
 */
export function withSpill<Tools extends ToolSet>(
  tools: Tools,
  { client = new Client(), maxOutputSize }: { client?: Client } & Pick<SpillOptions, "maxOutputSize"> = {},
): { [Name in keyof Tools]: WithSpill<Tools[Name]> } {
  const wrapped = Object.entries(tools).map(([name, original]) => {
    const execute = original.execute?.bind(original) as ((...args: unknown[]) => unknown) | undefined;
    if (!execute || original.toModelOutput) return [name, original];
    const fit = (value: unknown) => client.fit(value, { name, maxOutputSize });
    return [name, { ...original, outputSchema: undefined, execute: (...args: unknown[]) => fitResult(execute(...args), fit) }];
  });
  return Object.fromEntries(wrapped) as { [Name in keyof Tools]: WithSpill<Tools[Name]> };
}

function fitResult(result: unknown, fit: (value: unknown) => Promise<unknown>): Promise<unknown> | AsyncIterable<unknown> {
  const streams = typeof result === "object" && result !== null && Symbol.asyncIterator in result;
  return streams ? fitLast(result as AsyncIterable<unknown>, fit) : Promise.resolve(result).then(fit);
}

/** A tool that streams shows each value to the application, and only its last to the model. */
async function* fitLast(values: AsyncIterable<unknown>, fit: (value: unknown) => Promise<unknown>): AsyncGenerator<unknown> {
  let last: unknown;
  for await (last of values) yield last;
  const fitted = await fit(last);
  if (fitted !== last) yield fitted;
}
