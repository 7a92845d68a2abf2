import type { Binary } from "./binary.js";
import type { Daemon } from "./daemon.js";

/** What the parts of one client share. */
export interface Context {
  binary: Binary;
  daemon: Daemon;
  /** The fields that say whose request it is. */
  caller: { dataSubjectId?: string; session: string };
}
