import { randomUUID } from "node:crypto";
import type { Context } from "./context.js";
import type { Daemon } from "./daemon.js";
import { ArtifactConflictError, NotFoundError } from "./errors.js";
import type { Artifact, ArtifactWithContent, Kind } from "./types.js";

const defaultSubject = "local";
/** How often a write with no expected version starts over because another writer came first. */
const tries = 100;

/** An artifact's name, or its id. With a name and no `kind`, a file comes before a state. */
export type ArtifactRef = string | { name: string; kind?: Kind } | { id: string };

export interface PutOptions {
  /** That of a new artifact is "file" by default. */
  kind?: Kind;
  /** Create or replace the artifact with this id, and not the one with the name. */
  id?: string;
  /** Replace the artifact only if it is at this version. */
  expectedVersion?: string;
}

interface Fields {
  name: string;
  content: string;
}

/** Small durable files and checkpoints. */
export class Artifacts {
  readonly #daemon: Daemon;
  readonly #subject?: string;

  constructor({ daemon, caller }: Context) {
    this.#daemon = daemon;
    this.#subject = caller.dataSubjectId;
  }

  /** Creates or replaces an artifact. It is on disk when this returns. */
  async put(name: string, content: string | Uint8Array, { kind, id, expectedVersion }: PutOptions = {}): Promise<Artifact> {
    if (typeof content !== "string" && !(content instanceof Uint8Array)) throw new TypeError("content must be a string or a Uint8Array");
    const ref = id === undefined ? { name, kind } : { id };
    const fields = { name, content: Buffer.from(content).toString("base64") };
    if (expectedVersion !== undefined) return this.#replace(await this.#find(ref), expectedVersion, kind, fields);
    for (let tried = 0; tried < tries; tried++) {
      const current = await this.#find(ref).catch(ignore(NotFoundError));
      if (current && kind && kind !== current.kind) throw new ArtifactConflictError(`artifact ${id} is of the kind "${current.kind}"`);
      const saved = current
        ? await this.#replace(current, current.version, kind, fields).catch(ignore(ArtifactConflictError, NotFoundError))
        : await this.#create(id, kind ?? "file", fields);
      if (saved) return saved;
    }
    throw new ArtifactConflictError(`other writers changed "${name}" ${tries} times over`);
  }

  async get(ref: ArtifactRef): Promise<ArtifactWithContent> {
    const { id } = isID(ref) ? ref : await this.#find(ref);
    const reply = await this.#daemon.call<Artifact & { content: string }>("/v1/artifacts/get", { id, dataSubjectId: this.#subject });
    return { ...reply, content: Buffer.from(reply.content, "base64") };
  }

  /** Deletes an artifact if it is at the `expectedVersion`, or with none at any. */
  async delete(ref: ArtifactRef, { expectedVersion }: { expectedVersion?: string } = {}): Promise<void> {
    for (let tried = 1; ; tried++) {
      const current = await this.#find(ref);
      try {
        return await this.#delete(current.id, expectedVersion ?? current.version);
      } catch (error) {
        if (!(error instanceof ArtifactConflictError) || expectedVersion !== undefined || tried === tries) throw error;
      }
    }
  }

  /** Yields the artifacts in the order of their ids. */
  list({ prefix, kind }: { prefix?: string; kind?: Kind } = {}): AsyncGenerator<Artifact, void> {
    return this.#daemon.pages("/v1/artifacts/list", "artifacts", { namePrefix: prefix, kind, dataSubjectId: this.#subject });
  }

  async #find(ref: ArtifactRef): Promise<Artifact> {
    if (typeof ref === "string") return this.#find({ name: ref });
    if (isID(ref)) return this.get(ref);
    const { name, kind } = ref;
    if (!name) throw new TypeError("an artifact needs a name or an id");
    const dataSubjectId = this.#subject ?? defaultSubject;
    for (const each of kind ? [kind] : ["file", "state"]) {
      const found = await this.#daemon.call<Artifact>("/v1/artifacts/find", { dataSubjectId, kind: each, name }).catch(ignore(NotFoundError));
      if (found) return found;
    }
    throw new NotFoundError(`no artifact is named "${name}"`);
  }

  /** Returns nothing if another writer has created the name or the id at the same moment. */
  async #create(id: string | undefined, kind: Kind, fields: Fields): Promise<Artifact | undefined> {
    const byName = id === undefined;
    const request = { ...fields, id: id ?? randomUUID(), dataSubjectId: this.#subject ?? defaultSubject, kind, uniqueName: byName };
    try {
      return await this.#daemon.call("/v1/artifacts/put", request);
    } catch (error) {
      if (!(error instanceof ArtifactConflictError)) throw error;
      if (byName || (await this.get({ id }).catch(ignore(NotFoundError)))) return undefined;
      throw error; // the id was deleted, or is another subject's
    }
  }

  #replace({ id, dataSubjectId, kind: current }: Artifact, expectedVersion: string, kind: Kind | undefined, fields: Fields) {
    return this.#daemon.call<Artifact>("/v1/artifacts/put", { ...fields, id, expectedVersion, dataSubjectId, kind: kind ?? current });
  }

  async #delete(id: string, expectedVersion: string): Promise<void> {
    // It was just found. If it is gone, that may be by a try of ours whose reply was lost.
    await this.#daemon.call("/v1/artifacts/delete", { id, expectedVersion }).catch(ignore(NotFoundError));
  }
}

function isID(ref: ArtifactRef): ref is { id: string } {
  return typeof ref === "object" && "id" in ref && ref.id !== undefined;
}

function ignore(...classes: (new () => Error)[]): (error: unknown) => undefined {
  return (error) => {
    if (!classes.some((Class) => error instanceof Class)) throw error;
  };
}
