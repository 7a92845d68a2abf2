// Drives `spillway mcp` with the official TypeScript SDK. Its argument is the binary.
import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const client = new Client({ name: "test", version: "1" });
const errors = [];
client.onerror = (error) => errors.push(error);
await client.connect(new StdioClientTransport({ command: process.argv[2], args: ["mcp"], env: process.env }));

// Once it has listed the tools, the client checks each result against its tool's output schema.
const { tools } = await client.listTools();
const unused = new Set(tools.map((tool) => tool.name));

async function use(name, args, options) {
  const result = await client.callTool({ name, arguments: args }, undefined, options);
  assert.ok(!result.isError, result.content[0].text);
  assert.equal(result.content.length, 1);
  unused.delete(name);
  return { text: result.content[0].text, data: result.structuredContent };
}

async function appears(file) {
  for (let tries = 0; !existsSync(file); tries++) {
    assert.ok(tries < 3000, `gave up waiting for the file ${file}`);
    await pause(20);
  }
}

for (const tool of tools) assert.equal(tool.outputSchema.type, "object", tool.name);
assert.equal(tools.find((tool) => tool.name === "read_log").annotations.readOnlyHint, true);

assert.deepEqual((await use("list_jobs")).data, { jobs: [] });
assert.deepEqual((await use("list_logs")).data, { logs: [], more: false });
assert.deepEqual((await use("list_artifacts")).data, { artifacts: [], more: false });

const failed = await use("execute_command", { command: "seq 20000; echo 'FAIL: x'; seq 20000; exit 1" });
assert.match(failed.text, /^exit_code: 1\n[^]*\nFAIL: x\n/);
assert.equal(failed.data.exit_code, 1);
const log = failed.data.stdout_artifact;
const found = await use("grep_log", { log, pattern: "FAIL" });
assert.equal(found.text, "20001:FAIL: x\n");
assert.equal(found.data.matches, 1);
assert.equal((await use("read_log", { log, lines: "7-8" })).data.text, "7\n8\n");
assert.equal((await use("list_logs")).data.logs[0].exit_code, 1);
assert.equal((await use("execute_command", { command: "ls missing | cat" })).data.stages[0].exit_code, 2);

const { job_id } = (await use("execute_command", { command: "echo up; sleep 600", until: "up" })).data;
assert.equal((await use("wait_job", { job_id, wait: 0 })).data.running, true);
assert.equal((await use("list_jobs")).data.jobs[0].job_id, job_id);
assert.equal((await use("kill_job", { job_id })).data.exit_code, -15);

const talk = "printf 'name? '; read name; echo hello $name; trap 'echo hung up' HUP; while :; do sleep .05; done";
assert.equal((await use("execute_command", { command: talk, tty: true })).data.stdout, "name? ");
const greeted = (await use("send_job", { job_id: "last", text: "Ann", until: "hello" })).data;
assert.deepEqual([greeted.stdout, greeted.matched], ["\nhello Ann\n", true]);
assert.equal((await use("screen_job", { job_id: "last" })).data.screen, "name?\nhello Ann\n");
assert.match((await use("signal_job", { job_id: "last", signal: "HUP", until: "hung up" })).text, /matched: true\n[^]*hung up/);
assert.match((await use("follow_job", { job_id: "last", offset: greeted.offset })).data.stdout, /^(Hangup\n)?hung up\n$/);
await use("kill_job", { job_id: "last" });

const { id } = (await use("put_artifact", { name: "long", content: "x".repeat(9901) })).data;
const { next_offset } = (await use("get_artifact", { artifact: id })).data;
const rest = (await use("get_artifact", { artifact: id, offset: next_offset })).data;
assert.deepEqual([rest.content, rest.base64, rest.next_offset], ["x", false, undefined]);
await use("put_artifact", { name: "blob", content: "/w==", base64: true });
const blob = (await use("get_artifact", { artifact: "blob" })).data;
assert.deepEqual([blob.content, blob.base64], ["/w==", true]);
assert.deepEqual((await use("delete_artifact", { artifact: "blob" })).data, { deleted: true });
assert.equal((await use("list_artifacts")).data.artifacts[0].id, id);
assert.deepEqual([...unused], [], "every tool's structured content is to be checked here");

const refused = await client.callTool({ name: "read_log", arguments: {} });
assert.deepEqual([refused.isError, refused.structuredContent], [true, undefined]);

const onprogress = () => writeFileSync("heard", "");
assert.equal((await use("execute_command", { command: "until [ -e heard ]; do sleep .02; done" }, { onprogress })).data.exit_code, 0);

// The client's own timeout passes long before the wait does. The command is checked below.
const patient = { command: "until [ -e go ]; do sleep .02; done; touch survived", wait: 600 };
await assert.rejects(use("execute_command", patient, { timeout: 2000 }), /timed out/);

const abort = new AbortController();
const command = "trap 'touch stopped' TERM; touch started; sleep 600 & wait";
const cancelled = assert.rejects(use("execute_command", { command }, { signal: abort.signal }));
await appears("started");
abort.abort();
await cancelled;
await appears("stopped");

writeFileSync("go", "");
await appears("survived");

assert.deepEqual(errors, [], "the client met a message that it did not expect");
await client.close();
console.log("ok");
