// Drives `spillway mcp` with the official TypeScript SDK. Its argument is the binary.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command: process.argv[2], args: ["mcp"], env: process.env }));

async function use(name, args, options) {
  const result = await client.callTool({ name, arguments: args }, undefined, options);
  return result.content[0].text;
}

const { tools } = await client.listTools();
assert.equal(tools.find((tool) => tool.name === "read_log").annotations.readOnlyHint, true);

const failed = await use("execute_command", { command: "seq 20000; echo 'FAIL: x'; seq 20000; exit 1" });
assert.match(failed, /^exit_code: 1\n[^]*\nFAIL: x\n/);
const log = failed.match(/saved to: (.*)/)[1];
assert.equal(await use("grep_log", { log, pattern: "FAIL" }), "20001:FAIL: x\n");

const abort = new AbortController();
const command = "trap 'touch stopped' TERM; touch started; sleep 600 & wait";
const cancelled = assert.rejects(use("execute_command", { command }, { signal: abort.signal }));
while (!existsSync("started")) await pause(20);
abort.abort();
await cancelled;
while (!existsSync("stopped")) await pause(20);

await client.close();
console.log("ok");
