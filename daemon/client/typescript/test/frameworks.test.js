import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Agent, Runner, setTracingDisabled, shellTool } from "@openai/agents";
import { assistantMessage, modelResponder, ScriptedModel } from "@openai/agents/testing";
import { generateText, stepCountIs, tool } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { spillwayTools, withSpill } from "spillway/ai";
import { SpillwayShell } from "spillway/openai-agents";
import { z } from "zod";
import { flood, pointerIn } from "./rig.js";

setTracingDisabled(true);

test("OpenAI's shell tool keeps failures and pointers within the model's limit", async () => {
  const shellCall = (callId, action) => [{ type: "shell_call", callId, status: "completed", action }];
  const lastOutput = ({ request }) => request.input.at(-1).output;
  const model = new ScriptedModel([
    shellCall("1", { commands: ["", flood, `(${flood}) >&2`], maxOutputLength: 4000 }),
    modelResponder((call) => shellCall("2", { commands: [`grep -n needle ${pointerIn(lastOutput(call)[1].stdout)}`] })),
    shellCall("3", { commands: ["sleep 600", "echo never"], timeoutMs: 100 }),
    shellCall("4", { commands: ["seq 20000"], maxOutputLength: 1_000_000 }),
    [assistantMessage("done")],
  ]);
  const agent = new Agent({ name: "Coder", model, tools: [shellTool({ shell: new SpillwayShell() })] });
  assert.equal((await new Runner({ tracingDisabled: true }).run(agent, "Fix it")).finalOutput, "done");

  const [failed, searched, timedOut, greedy] = model.calls.slice(1).map(lastOutput);
  assert.deepEqual(failed.map(({ outcome }) => outcome.exitCode), [125, 2, 2]);
  assert.match(failed[2].stderr, /Full output saved to.*the needle/s);
  assert.ok(failed.map(({ stdout, stderr }) => stdout + stderr).join("").length <= 4000);
  assert.equal(searched[0].stdout, "9001:error: the needle\n");
  assert.deepEqual(timedOut.map(({ outcome }) => outcome.type), ["timeout"]);
  assert.ok(greedy[0].stdout.length <= 10_000);
});

/** Has a model make one tool call for each step, and returns what it was told of each. */
async function play(tools, ...steps) {
  const told = [];
  const model = new MockLanguageModelV4({
    async doGenerate({ prompt }) {
      if (prompt.at(-1).role === "tool") told.push(prompt.at(-1).content[0].output.value);
      const [toolName, input] = steps[told.length]?.(told) ?? [];
      return {
        content: [toolName ? { type: "tool-call", toolCallId: `${told.length}`, toolName, input: JSON.stringify(input) } : { type: "text", text: "done" }],
        finishReason: { unified: toolName ? "tool-calls" : "stop" },
        usage: { inputTokens: {}, outputTokens: {} },
        warnings: [],
      };
    },
  });
  assert.equal((await generateText({ model, tools, prompt: "Fix it", stopWhen: stepCountIs(10) })).text, "done");
  return told;
}

test("the AI SDK's tools run, search and read", async () => {
  const [ran, found, read, refused] = await play(
    spillwayTools(),
    () => ["execute_command", { command: flood, timeout: null }],
    ([ran]) => ["grep_log", { pattern: "needle", log: pointerIn(ran.stdout) }],
    () => ["read_log", { log: "last", lines: "9001-", bytes: null }],
    () => ["read_log", { log: "/etc/passwd" }],
  );
  assert.deepEqual([ran.exitCode, found], [2, "9001:error: the needle"]);
  assert.match(read, /^error: the needle\n1\n.*\d\n\[more: read_log with \{"lines":"\d+-"\}\]$/s);
  assert.match(refused, /none of them/);
});

test("the AI SDK's other tools are kept within the budget", async () => {
  const page = "a line of a page\n".repeat(5000);
  const inputSchema = z.object({});
  const tools = withSpill({
    small: tool({ inputSchema, execute: () => ({ ok: true }) }),
    big: tool({ inputSchema, execute: async () => page }),
    streams: tool({
      inputSchema,
      async *execute() {
        yield* ["loading", page];
      },
    }),
    summarises: tool({ inputSchema, execute: () => ({ page }), toModelOutput: ({ output }) => ({ type: "json", value: output.page.length }) }),
  });
  const [small, big, streamed, summary] = await play(tools, ...Object.keys(tools).map((name) => () => [name, {}]));
  assert.deepEqual([small, summary], [{ ok: true }, page.length]);
  for (const preview of [big, streamed]) {
    assert.ok(preview.length <= 10_000);
    assert.equal(readFileSync(pointerIn(preview), "utf8"), page);
  }
});
