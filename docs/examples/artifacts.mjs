// Stores an artifact in a running Spillway daemon, and reads it back.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { homedir } from "node:os";
import { json } from "node:stream/consumers";

const data = process.env.SPILLWAY_DATA_DIR ?? `${homedir()}/.local/state/spillway`;
const token = readFileSync(`${data}/owner.token`, "utf8").trim();
/** @type {string} */
const socketPath = JSON.parse(readFileSync(`${data}/daemon.json`, "utf8")).socket;

/**
 * @param {string} path
 * @param {object} body
 * @returns {Promise<Record<string, any>>}
 */
async function call(path, body) {
  const options = { socketPath, path, method: "POST", headers: { authorization: `Bearer ${token}` } };
  /** @type {import("node:http").IncomingMessage} */
  const response = await new Promise((resolve, reject) => {
    request(options, resolve).on("error", reject).end(JSON.stringify(body));
  });
  const reply = /** @type {Record<string, any>} */ (await json(response));
  if (response.statusCode !== 200) throw new Error(reply.error.message);
  return reply;
}

const { id } = await call("/v1/artifacts/put", {
  id: randomUUID(),
  data_subject_id: "ann",
  kind: "state",
  name: "plan",
  content: Buffer.from("1. reproduce").toString("base64"),
});
const { content } = await call("/v1/artifacts/get", { id });
console.log(Buffer.from(content, "base64").toString());
