package integration

import (
	"encoding/json"
	"testing"

	"spillway/integration/rig"
)

func TestMCPTakesArgumentsOfTheWrongType(t *testing.T) {
	t.Parallel()
	a := connect(t, rig.New(t))
	a.use("execute_command", fields{"command": "seq 20000"})
	const printed = "exit_code: 0\n--- stdout ---\n"
	for _, c := range []struct{ tool, arguments, want string }{
		{"execute_command", `{"command":"echo x","cwd":null,"env":null,"wait":null,"merge":null,"max_output_size":null,"other":null}`, printed + "x\n"},
		{"execute_command", `{"command":"echo x","env":"","timeout":"","merge":""}`, printed + "x\n"},
		{"execute_command", `{"command":"sleep 600","timeout":" 0.1"}`, "exit_code: -1\ntimed_out: true\n"},
		{"execute_command", `{"command":"echo x >&2","merge":"true"}`, printed + "x\n"},
		{"execute_command", `{"command":"echo x >&2","merge":1}`, printed + "x\n"},
		{"execute_command", `{"command":"echo x >&2","merge":"False"}`, "exit_code: 0\n--- stderr ---\nx\n"},
		{"execute_command", `{"command":"echo $A $B $C ${D-unset} ${E-unset}.","env":{"A":8080,"B":1.10,"C":true,"D":null,"E":""}}`, printed + "8080 1.10 true unset .\n"},
		{"execute_command", `{"command":"echo $A","env":"{\"A\":1}"}`, printed + "1\n"},
		{"execute_command", `"{\"command\":\"echo x\"}"`, printed + "x\n"},
		{"grep_log", `{"pattern":"^777$","context":1.0}`, "776-776\n777:777\n778-778\n"},
		{"grep_log", `{"pattern":"^777$","context":"1"}`, "776-776\n777:777\n778-778\n"},
		{"grep_log", `{"pattern":19999}`, "19999:19999\n"},
		{"list_jobs", `null`, "no jobs"},
		{"execute_command", `{"command":"cat","input":true,"wait":0.01}`, "running: true"},
		{"send_job", `{"job_id":"last","keys":"ctrl-d","until":"never"}`, "exit_code: 0"},
	} {
		holds(t, a.use(c.tool, json.RawMessage(c.arguments)), c.want)
	}
}

func TestMCPNamesTheBadArgument(t *testing.T) {
	t.Parallel()
	a := connect(t, rig.New(t))
	for _, c := range []struct{ tool, arguments, want string }{
		{"execute_command", `{}`, `argument "command" is required`},
		{"execute_command", `{"command":null}`, `argument "command" is required`},
		{"execute_command", `{"command":["ls"]}`, `argument "command" must be a string, not an array`},
		{"execute_command", `{"command":"true","wait":"soon"}`, `argument "wait" must be a number, not "soon"`},
		{"execute_command", `{"command":"true","wait":"NaN"}`, `argument "wait" must be a number, not "NaN"`},
		{"execute_command", `{"command":"true","wait":true}`, `argument "wait" must be a number, not true`},
		{"execute_command", `{"command":"true","merge":"maybe"}`, `argument "merge" must be true or false, not "maybe"`},
		{"execute_command", `{"command":"true","max_output_size":5.5}`, `argument "max_output_size" must be a whole number, not 5.5`},
		{"execute_command", `{"command":"true","max_output_size":1e30}`, `argument "max_output_size" is out of range`},
		{"execute_command", `{"command":"true","env":"A=1"}`, `argument "env" must be an object, not "A=1"`},
		{"execute_command", `{"command":"true","env":{"A":{}}}`, `argument "env.A" must be a string, not an object`},
		{"execute_command", `{"cmd":"true"}`, `unknown argument "cmd"; the known ones are command, cwd, `},
		// The socket takes this field, but a model may not turn masking off.
		{"execute_command", `{"command":"true","redact":false}`, `unknown argument "redact"`},
		{"list_logs", `[1]`, `the arguments must be an object, not an array`},
	} {
		holds(t, a.use(c.tool, json.RawMessage(c.arguments)), "ERROR "+c.want)
	}
}
