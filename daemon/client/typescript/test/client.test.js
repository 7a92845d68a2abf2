import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import * as sdk from "spillway";
import { collect, eventually, flood, home, losingOneReply, openapi, pointerIn, requests, spillway } from "./rig.js";

const { Client } = sdk;
const newClient = (options) => new Client({ subject: randomUUID(), ...options });

test("a command runs in the caller's directory and environment, and is checked against the document", async () => {
  process.env.FROM_CALLER = "inherited";
  const result = await newClient().run('pwd -P; echo "$FROM_CALLER $camelCase"; cat; exit 3', { env: { camelCase: "added" }, stdin: "é" });
  assert.deepEqual([result.stdout, result.exitCode, result.success], [`${process.cwd()}\ninherited added\né`, 3, false]);
  assert.equal(requests[0][0], "/v1/exec");
});

test("arguments get no shell", async () => {
  assert.equal((await newClient().run(["echo", "a;", "$HOME"])).stdout, "a; $HOME\n");
  assert.equal((await newClient().run(["no-such-program"])).status, 127);
});

test("big output is saved, read, searched and listed", async () => {
  const s = newClient();
  const { stdout, stdoutArtifact: log } = await s.run(flood);
  assert.match(stdout, /error: the needle/);
  assert.equal(readFileSync(log, "utf8").split("\n")[9000], "error: the needle");
  assert.equal((await s.logs.grep("NEEDLE", log, { ignoreCase: true })).text, "9001:error: the needle\n");
  let text = "";
  for (let next = { lines: "1-" }, page; next; next = page.next) text += (page = await s.logs.read("last", next)).text;
  assert.equal(text, readFileSync(log, "utf8"));
  const [run] = await collect(s.history({ failed: true, cwd: "." }));
  assert.deepEqual([run.command, run.logs[0].path, run.startedAt instanceof Date], [flood, log, true]);
  await assert.rejects(s.withOptions({ subject: "other" }).logs.read(log), sdk.NotFoundError);
  await assert.rejects(s.logs.read((await s.run("echo small")).stdoutArtifact), sdk.NotFoundError);
  await s.logs.delete(log);
  assert.deepEqual(await collect(s.logs.list()), []);
});

test("a failure behind a pipe is in the stages", async () => {
  const { exitCode, stages } = await newClient().run(`(${flood}) | tail -1`);
  assert.deepEqual([exitCode, stages[0].exitCode, stages[0].failed], [0, 2, true]);
});

test("an abort stops the command before the call rejects", async () => {
  const abort = new AbortController();
  const running = newClient().run("sleep 600 & echo $! > pid; wait", { signal: abort.signal });
  const pid = await eventually(() => /^(\d+)\n/.exec(readFileSync("pid", "utf8"))[1]);
  abort.abort(new Error("enough"));
  await assert.rejects(running, /enough/);
  assert.ok(!existsSync(`/proc/${pid}`));
});

test("a job takes input and signals, and shows its screen", async () => {
  const s = newClient();
  const job = await s.run('trap "echo caught; exit 4" INT; read -p "name? " n; echo "hi $n"; sleep 600', { tty: true, until: "name" });
  assert.match((await s.jobs.send(job, "Ann", { until: "hi" })).stdout, /hi Ann/);
  assert.match((await s.jobs.screen("last")).screen, /name\?\s+hi Ann/);
  assert.deepEqual((await s.jobs.list()).map(({ jobId }) => jobId), [job.jobId]);
  await assert.rejects(s.jobs.wait(job, { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
  await s.jobs.signal(job, "INT");
  assert.equal((await s.jobs.wait(job)).exitCode, 4);
  await assert.rejects(s.jobs.send(job, "late"), sdk.ConflictError);
  assert.equal((await s.jobs.kill(await s.run("sleep 600", { wait: 0 }))).exitCode, -15);
});

test("a job is followed across a restart of the daemon", async () => {
  const s = newClient();
  const job = await s.run("echo one; until [ -e go ]; do sleep .02; done; printf 'two\\302\\205\\n'; exit 5", { wait: 0 });
  const pieces = [];
  for await (const piece of s.jobs.follow(job)) {
    if (pieces.push(piece) > 1) continue;
    spillway("stop");
    mkdirSync("go");
  }
  assert.deepEqual([pieces.map(({ stdout }) => stdout).join(""), pieces.at(-1).exitCode], ["one\ntwo\u0085\n", 5]);
});

test("a command that ended at once is followed all the same", async () => {
  const s = newClient();
  const ended = await s.run("echo quick; exit 3", { wait: 60 });
  assert.deepEqual(await collect(s.jobs.follow(ended)), [ended]);
  assert.deepEqual([(await s.jobs.wait(ended)).stdout, (await s.jobs.kill(ended)).exitCode], ["", 3]);
});

test("artifacts go by name or id, with a version check on request", async () => {
  const { artifacts } = newClient();
  const first = await artifacts.put("plan.md", "1. reproduce", { kind: "state" });
  const second = await artifacts.put("plan.md", Uint8Array.of(0, 255));
  assert.deepEqual([second.id, second.kind], [first.id, "state"]);
  assert.deepEqual((await artifacts.get({ id: first.id })).content, Buffer.of(0, 255));
  await assert.rejects(artifacts.put("plan.md", "stale", { expectedVersion: first.version }), sdk.ArtifactConflictError);
  await assert.rejects(artifacts.delete("plan.md", { expectedVersion: first.version }), sdk.ArtifactConflictError);
  await artifacts.put("renamed", "", { id: first.id, expectedVersion: second.version });
  await artifacts.delete("renamed");
  await assert.rejects(artifacts.get("renamed"), sdk.NotFoundError);
  await assert.rejects(artifacts.put("again", "", { id: first.id }), sdk.ArtifactConflictError);
});

test("writers of one name make one artifact, and a list has every page", async () => {
  const { artifacts } = newClient();
  await Promise.all(Array.from({ length: 40 }, (_, i) => artifacts.put("same", `${i}`)));
  await Promise.all(Array.from({ length: 101 }, (_, i) => artifacts.put(`note${i}`, "", { id: randomUUID() })));
  assert.equal((await collect(artifacts.list({ prefix: "same" }))).length, 1);
  assert.equal((await collect(artifacts.list())).length, 102);
});

test("a put whose reply is lost is made once", async (t) => {
  const { artifacts } = newClient(await losingOneReply(t, "/put"));
  const { version } = await artifacts.put("plan", "x");
  assert.deepEqual((await collect(artifacts.list())).map((artifact) => artifact.version), [version]);
});

test("input whose reply is lost is not sent again", async (t) => {
  const s = newClient();
  const job = await s.run("cat", { input: true, wait: 0 });
  await assert.rejects(new Client(await losingOneReply(t, "/send")).jobs.send(job, "once", { until: "once" }), sdk.UnavailableError);
  assert.equal((await s.jobs.kill(job)).stdout, "once\n");
});

test("a wait whose reply is lost does not skip its output in silence", async (t) => {
  const s = newClient();
  const job = await s.run("echo important; sleep 600", { until: "important" });
  await assert.rejects(new Client(await losingOneReply(t, "/wait")).jobs.wait(job, { wait: 0 }), sdk.UnavailableError);
  await s.jobs.kill(job);
});

test("errors have a class for each code, and name their cause", async () => {
  const codes = Object.values(sdk).flatMap((Class) => (Class.prototype instanceof sdk.SpillwayError && new Class().code) || []);
  assert.deepEqual(codes.sort(), openapi.components.schemas.ErrorReply.properties.error.properties.code.enum.toSorted());
  await assert.rejects(newClient().artifacts.put("big", Buffer.alloc(1_200_000)), { name: "InvalidArtifactError", message: /1 MiB/ });
  await assert.rejects(newClient().run("true", { cwd: "missing" }), { code: "invalid_body", message: /missing/ });
  await assert.rejects(newClient({ token: "wrong" }).logs.read("last"), sdk.UnauthenticatedError);
  await assert.rejects(newClient({ binary: "no-such-binary" }).run("true"), sdk.BinaryNotFoundError);
  await assert.rejects(newClient({ socket: `${home}/none`, token: "any" }).logs.read("last"), { name: "UnavailableError", message: /none/ });
  assert.throws(() => new Client({ subject: "" }), /subject cannot be empty/);
  assert.throws(() => new Client({ subjectId: "ann" }), /unknown option subjectId/);
});

test("a wrapped tool's big result becomes a preview", async () => {
  const s = newClient();
  const rows = s.wrap(function rows(count) {
    return Array.from({ length: count }, (_, id) => ({ id }));
  });
  assert.deepEqual(await rows(1), [{ id: 0 }]);
  assert.equal(JSON.parse(readFileSync(pointerIn(await rows(5000)), "utf8")).length, 5000);
  await s.spill("short", { name: "probe", exitCode: 7 });
  assert.deepEqual((await collect(s.history())).map(({ command, exitCode }) => [command, exitCode]), [["probe", 7], ["rows", null]]);
});

test("a socket and a token make a group client", async () => {
  const { token } = await new Client().request("/v1/credentials/issue", { access: "agent" });
  const guest = newClient({ socket: spillway("start").trim(), token, dataDir: `${home}/guest` });
  assert.equal((await guest.run('echo "${SPILLWAY_TOKEN-unset}"')).stdout, "unset\n");
  await guest.run(flood);
  assert.equal((await guest.logs.grep("needle", "last")).matches, 1);
  await assert.rejects(guest.request("/v1/projects/list"), sdk.ForbiddenError);
});
