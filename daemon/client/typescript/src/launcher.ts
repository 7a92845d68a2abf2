#!/usr/bin/env node
// The `spillway` command of the npm tarball. It stands in for the binary that the tarball carries.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { bundledBinary } from "./binary.js";

const child = spawn(bundledBinary(), process.argv.slice(2), { stdio: "inherit" });
for (const signal of ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"] as const) process.on(signal, () => child.kill(signal));
child.on("exit", (status, signal) => (process.exitCode = signal ? 128 + constants.signals[signal] : (status ?? 1)));
