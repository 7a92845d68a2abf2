package jsonc

import (
	"flag"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestMain fixes the seed, unless -rapid.seed gives another.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1000")
	m.Run()
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func parse(t failer, text string) *Document {
	t.Helper()
	d, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return d
}

func edit(t failer, text string) (edited string, changes []Change) {
	t.Helper()
	d := parse(t, text)
	d.Set("x", "env", "PREFIX")
	d.Add("a", "allow")
	d.Add("b", "allow")
	if d.Err != nil {
		t.Fatalf("%v in:\n%s", d.Err, text)
	}
	return string(d.Bytes()), d.Changes
}

func TestEditsFollowTheFilesLayout(t *testing.T) {
	for before, want := range map[string]string{
		"{}": "{\n  \"env\": {\n    \"PREFIX\": \"x\"\n  },\n  \"allow\": [\n    \"a\",\n    \"b\"\n  ]\n}",
		"\ufeff{\r\n\t\"allow\": [\"b\"], // mine\r\n}// end":       "\ufeff{\r\n\t\"allow\": [\"b\", \"a\"], // mine\r\n\t\"env\": {\r\n\t\t\"PREFIX\": \"x\"\r\n\t},\r\n}// end",
		`{"env": 1, "env": {"PREFIX": "old"}, "allow": ["a", "b"]}`: `{"env": 1, "env": {"PREFIX": "x"}, "allow": ["a", "b"]}`,
	} {
		if got, _ := edit(t, before); got != want {
			t.Errorf("from %q\n got %q\nwant %q", before, got, want)
		}
	}
}

func TestUndoKeepsLaterEdits(t *testing.T) {
	edited, changes := edit(t, "{\n  \"env\": {\"PREFIX\": \"old\"}\n}\n")
	d := parse(t, strings.NewReplacer(`"x"`, `"newer"`, `"b"`, "\"b\", // why\n    \"mine\"").Replace(edited))
	d.Undo(changes)
	const want = "{\n  \"env\": {\"PREFIX\": \"newer\"},\n  \"allow\": [ // why\n    \"mine\"\n  ]\n}\n"
	if got := string(d.Bytes()); got != want {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestAValueOfAnotherFormIsRefused(t *testing.T) {
	for _, text := range []string{`{"env": "text"}`, `{"env": {"PREFIX": "x"}, "allow": {}}`} {
		d := parse(t, text)
		d.Set("x", "env", "PREFIX")
		d.Add("a", "allow")
		d.Set(1, "later")
		if d.Err == nil || len(d.Changes) > 0 {
			t.Errorf("made %v in %s", d.Changes, text)
		}
	}
}

// document draws settings with any spacing, comments and commas.
func document(t *rapid.T) string {
	gap := func() string {
		pieces := []string{" ", "\t", "\n", "\r\n", "  ", "// c\n", "// c \r\n", "/* c */", "/* a\n b */"}
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 3).Draw(t, "gap"), "")
	}
	list := func(open, shut string, items ...string) string {
		items = rapid.Permutation(items).Draw(t, "order")[:rapid.IntRange(0, len(items)).Draw(t, "count")]
		for i := range items {
			items[i] = gap() + items[i] + gap()
		}
		if len(items) > 0 && rapid.Bool().Draw(t, "comma") {
			items = append(items, "")
		}
		return open + strings.Join(items, ",") + gap() + shut
	}
	env := rapid.SampledFrom([]string{"null", list("{", "}", `"A":1`, `"PREFIX" : "old"`)}).Draw(t, "env")
	return gap() + list("{", "}", `"env":`+gap()+env, `"allow":`+list("[", "]", `"b"`, `"c"`, `{}`), `"z":true`) + gap()
}

func TestUndoRestoresEveryByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := document(t)
		edited, changes := edit(t, before)
		d := parse(t, edited)
		allowed, _ := d.Get("allow").([]any)
		if d.Get("env", "PREFIX") != "x" || !slices.Contains(allowed, "a") || d.Get("z") != parse(t, before).Get("z") {
			t.Fatalf("edited to:\n%s", edited)
		}
		if d.Undo(changes); string(d.Bytes()) != before {
			t.Fatalf("got %q\nwant %q", d.Bytes(), before)
		}
	})
}

func TestRemovingAnyItemLeavesTheRest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := document(t)
		d := parse(t, before)
		want := d.Get().(map[string]any)
		delete(want, "z")
		d.Undo([]Change{{Path: []string{"z"}, Value: "true"}})
		after := string(d.Bytes())
		if !reflect.DeepEqual(parse(t, after).Get(), want) || strings.Count(after, "/") != strings.Count(before, "/") {
			t.Fatalf("from %q\n got %q", before, after)
		}
	})
}
