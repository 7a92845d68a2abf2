export type { ArtifactRef, Artifacts, PutOptions } from "./artifacts.js";
export { Client, type ClientOptions, type RunOptions, type SpillOptions } from "./client.js";
export * from "./errors.js";
export type { JobRef, Jobs, SendOptions, WaitOptions } from "./jobs.js";
export type { GrepOptions, HistoryQuery, LogRef, Logs, ReadOptions } from "./logs.js";
export type * from "./types.js";
