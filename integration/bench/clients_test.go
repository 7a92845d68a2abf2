package bench

import (
	"bufio"
	"fmt"
	"testing"
	"time"

	"spillway/integration/rig"
)

// Each script reads "bare" or "client", does that once, and prints the nanoseconds that it took.
const (
	pythonTurns = `
import subprocess, sys, time, spillway
s = spillway.Client()
for line in sys.stdin:
    start = time.perf_counter_ns()
    if line == "bare\n":
        subprocess.run(["spillway", "run", "--", "true"], capture_output=True, check=True)
    else:
        assert s.run("true").success
    print(time.perf_counter_ns() - start, flush=True)`

	asyncioTurns = `
import asyncio, sys, time, spillway
from subprocess import PIPE
async def main():
    s = spillway.AsyncClient()
    for line in sys.stdin:
        start = time.perf_counter_ns()
        if line == "bare\n":
            await (await asyncio.create_subprocess_exec("spillway", "run", "--", "true", stdout=PIPE, stderr=PIPE)).communicate()
        else:
            assert (await s.run("true")).success
        print(time.perf_counter_ns() - start, flush=True)
asyncio.run(main())`

	nodeTurns = `
import assert from "node:assert";
import { execFile } from "node:child_process";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
const s = new (await import(process.argv[1])).Client();
for await (const line of createInterface(process.stdin)) {
  const start = process.hrtime.bigint();
  if (line === "bare") await promisify(execFile)("spillway", ["run", "--", "true"]);
  else assert((await s.run("true")).success);
  console.log(String(process.hrtime.bigint() - start));
}`
)

// BenchmarkClientRun is a client's run("true"), against starting `spillway run -- true` from the same process.
func BenchmarkClientRun(b *testing.B) {
	for name, script := range map[string]string{"python": pythonTurns, "asyncio": asyncioTurns} {
		b.Run(name, func(b *testing.B) {
			python, client := rig.NeedPython(b, "httpx")
			compareTurns(b, rig.New(b).With("PYTHONPATH="+client+"/src"), python, "-B", "-c", script)
		})
	}
	b.Run("node", func(b *testing.B) {
		node, client := rig.NeedTypeScript(b)
		box := rig.New(b)
		box.Succeed(node, client+"/node_modules/typescript/bin/tsc", "--project", client)
		compareTurns(b, box, node, "--input-type=module", "--eval", nodeTurns, client+"/dist/index.js")
	})
}

func compareTurns(b *testing.B, box *rig.Box, interpreter string, args ...string) {
	box.Serve()
	script := box.Program(interpreter, args...)
	orders, err := script.StdinPipe()
	rig.Check(b, err)
	output, err := script.StdoutPipe()
	rig.Check(b, err)
	rig.Check(b, script.Start())
	times := bufio.NewReader(output)
	turn := func(order string) func() time.Duration {
		return func() (took time.Duration) {
			fmt.Fprintln(orders, order)
			_, err := fmt.Fscanln(times, &took)
			rig.Check(b, err)
			return took
		}
	}
	compare(b, 300, turn("bare"), turn("client"))
	orders.Close()
	rig.Check(b, script.Wait())
}
