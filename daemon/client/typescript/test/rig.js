// Gives a test file a throw-away home with its own daemon, and checks each request against docs/openapi.json.
import assert from "node:assert/strict";
import childProcess from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { after, afterEach } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import Ajv from "ajv/dist/2020.js";

export const home = mkdtempSync(`${tmpdir()}/sw-`);
for (const name of Object.keys(process.env)) if (/^(SPILLWAY|PRAISONAI)_/.test(name)) delete process.env[name];
for (const name of ["HOME", "XDG_RUNTIME_DIR", "TMPDIR"]) mkdirSync((process.env[name] = `${home}/${name[0]}`));
process.chdir(home);

export const spillway = (...args) => childProcess.execFileSync("spillway", args, { encoding: "utf8", stdio: "pipe" });

after(() => {
  spillway("stop");
  rmSync(home, { recursive: true });
});

export const openapi = JSON.parse(readFileSync(new URL("../../../../docs/openapi.json", import.meta.url), "utf8"));
const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema(openapi, "api");
export const requests = [];

subscribe("undici:request:create", ({ request }) => requests.push([request.path, request.body.toString()]));
const { spawn } = childProcess;
childProcess.spawn = (path, args, options) => {
  const child = spawn(path, args, options);
  if (args.includes("--request") && child.pid) {
    const end = child.stdin.end.bind(child.stdin);
    child.stdin.end = (body) => requests.push(["/v1/exec", body]) && end(body);
  }
  return child;
};
syncBuiltinESMExports();

afterEach(() => {
  for (const [path, body] of requests.splice(0)) {
    const { $ref } = openapi.paths[path].post.requestBody.content["application/json"].schema;
    assert.ok(ajv.validate(`api${$ref}`, JSON.parse(body)), `${path}: ${ajv.errorsText()}`);
  }
});

export const flood = "seq 9000; echo 'error: the needle'; seq 9000; exit 2";

export const pointerIn = (preview) => /Full output saved to: (\S+)/.exec(preview)[1];

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

export async function eventually(attempt) {
  for (const deadline = Date.now() + 60_000; ; await sleep(10)) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Returns a client's options for a proxy that loses the daemon's first reply on a route. */
export async function losingOneReply(t, route) {
  const { socket, token_file } = JSON.parse(spillway("start", "--json"));
  let lost = false;
  const proxy = createServer((client) => {
    const daemon = connect(socket);
    client.on("error", () => {}).on("close", () => daemon.destroy());
    client.once("data", (start) => {
      daemon.write(start);
      client.pipe(daemon);
      if (lost || !start.includes(route)) return daemon.pipe(client);
      lost = true;
      daemon.once("data", () => client.destroy());
    });
  });
  await once(proxy.listen(`${home}/proxy`), "listening");
  t.after(() => proxy.close() && assert.ok(lost));
  return { socket: `${home}/proxy`, token: readFileSync(token_file, "utf8") };
}
