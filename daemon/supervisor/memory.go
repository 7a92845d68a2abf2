package supervisor

import (
	"os"
	"runtime/debug"

	"spillway/spill"
	"spillway/spill/preview"
)

// memoryLimit is a little over what a reply at the largest budget takes to make. The program's code, and a large
// allocation that comes before the next collection, take up to 35 MiB besides.
const memoryLimit = 60 << 20

// limitMemory makes the garbage collector run early in a process that serves one large budget.
// By default it would wait until the heap had doubled. The limit is soft, and no command inherits it.
func limitMemory(spec spill.Spec) {
	if spec.Budget() > preview.LargeBudget && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit)
	}
}
