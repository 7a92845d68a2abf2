package supervisor

import (
	"bytes"
	"encoding/gob"
	"reflect"
	"testing"

	"spillway/spill"
)

// A setting that a gob drops would work in `run`, and not over the socket.
func TestEverySettingReachesTheSupervisor(t *testing.T) {
	var request spill.Request
	for _, field := range reflect.ValueOf(&request).Elem().Fields() {
		for _, value := range []any{"\xff", []string{"a"}, map[string]string{"a": "b"}, 1.5, 1, true, new(false)} {
			if reflect.TypeOf(value) == field.Type() {
				field.Set(reflect.ValueOf(value))
			}
		}
		if field.IsZero() {
			t.Fatalf("this test has no value of the type %v", field.Type())
		}
	}
	var pipe bytes.Buffer
	if err := (order{Task: Task{Spec: spill.Spec{Request: request}}}).write(gob.NewEncoder(&pipe)); err != nil {
		t.Fatal(err)
	}
	if got, err := readOrder(gob.NewDecoder(&pipe)); err != nil || !reflect.DeepEqual(got.Spec.Request, request) {
		t.Errorf("got %+v, %v; want %+v", got.Spec.Request, err, request)
	}
}
