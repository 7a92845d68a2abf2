package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// decodeArguments fills in a tool's input from what a client sent. Models often give the right value
// in the wrong JSON type, so each value is first converted to the type that the schema asks for.
func decodeArguments(raw json.RawMessage, schema *jsonschema.Schema, into any) error {
	var given any
	if len(raw) > 0 {
		var err error
		if given, err = parseJSON(raw); err != nil {
			return err
		}
	}
	if isAbsent(given, schema) {
		given = map[string]any{}
	}
	converted, err := convert(given, schema, "")
	if err != nil {
		return err
	}
	exact, err := json.Marshal(converted)
	if err != nil {
		return err
	}
	return json.Unmarshal(exact, into)
}

// parseJSON keeps each number as it was written, so that 1.10 can become the string "1.10".
func parseJSON(text []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// isAbsent reports whether a value only stands for "not given": null, or "" where no string belongs.
func isAbsent(value any, schema *jsonschema.Schema) bool {
	return value == nil || value == "" && typeOf(schema) != "string" && typeOf(schema) != ""
}

// typeOf is a schema's type apart from null. It is empty if any value will do.
func typeOf(schema *jsonschema.Schema) string {
	for _, name := range schema.Types {
		if name != "null" {
			return name
		}
	}
	return schema.Type
}

// convert returns a value in the schema's type. The path names it in errors, as in env.PORT, and is empty for the arguments as a whole.
func convert(value any, schema *jsonschema.Schema, path string) (any, error) {
	text, isScalar := scalarText(value)
	trimmed := strings.TrimSpace(text)
	switch typeOf(schema) {
	case "string":
		if isScalar {
			return text, nil
		}
		return nil, wrongType(path, "a string", value)
	case "boolean":
		if truth, err := strconv.ParseBool(trimmed); err == nil {
			return truth, nil
		}
		return nil, wrongType(path, "true or false", value)
	case "number":
		if number, ok := parseNumber(trimmed); ok {
			return number, nil
		}
		return nil, wrongType(path, "a number", value)
	case "integer":
		number, ok := parseNumber(trimmed)
		if !ok || number != math.Trunc(number) {
			return nil, wrongType(path, "a whole number", value)
		}
		if math.Abs(number) >= 1<<53 { // from here on, a float64 skips integers
			return nil, fmt.Errorf("argument %q is out of range: %.60s", path, trimmed)
		}
		return int64(number), nil
	case "array":
		if items, ok := unquoteJSON(value).([]any); ok {
			return convertItems(items, schema.Items, path)
		}
		if isScalar {
			return convertItems([]any{value}, schema.Items, path)
		}
		return nil, wrongType(path, "an array", value)
	case "object":
		if members, ok := unquoteJSON(value).(map[string]any); ok {
			return convertMembers(members, schema, path)
		}
		return nil, wrongType(path, "an object", value)
	}
	return value, nil
}

func scalarText(value any) (text string, isScalar bool) {
	switch value.(type) {
	case string, json.Number, bool:
		return fmt.Sprint(value), true
	}
	return "", false
}

func parseNumber(text string) (number float64, ok bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}

// unquoteJSON opens a string that holds JSON, which is how some models send an object or an array.
func unquoteJSON(value any) any {
	if text, ok := value.(string); ok && json.Valid([]byte(text)) {
		if inner, err := parseJSON([]byte(text)); err == nil {
			return inner
		}
	}
	return value
}

func convertItems(items []any, schema *jsonschema.Schema, path string) (converted []any, err error) {
	converted = make([]any, len(items))
	for i, item := range items {
		if converted[i], err = convert(item, schema, fmt.Sprintf("%s[%d]", path, i)); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

// convertMembers converts an object, and leaves out the members that are absent.
func convertMembers(members map[string]any, schema *jsonschema.Schema, path string) (converted map[string]any, err error) {
	converted = map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		value, member := members[name], memberSchema(schema, name)
		if member == nil && value != nil {
			return nil, unknownMember(schema, memberPath(path, name))
		}
		if member == nil || isAbsent(value, member) {
			continue
		}
		if converted[name], err = convert(value, member, memberPath(path, name)); err != nil {
			return nil, err
		}
	}
	for _, name := range schema.Required {
		if converted[name] == nil {
			return nil, fmt.Errorf("argument %q is required", memberPath(path, name))
		}
	}
	return converted, nil
}

// memberSchema is nil for a name that the object may not have.
func memberSchema(object *jsonschema.Schema, name string) *jsonschema.Schema {
	if property, ok := object.Properties[name]; ok {
		return property
	}
	// A map's schema gives the type of its values. A struct's has "not anything" in that place.
	if other := object.AdditionalProperties; other != nil && other.Not == nil {
		return other
	}
	return nil
}

func memberPath(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

func unknownMember(object *jsonschema.Schema, path string) error {
	if len(object.PropertyOrder) == 0 {
		return fmt.Errorf("unknown argument %.60q; this tool takes none", path)
	}
	return fmt.Errorf("unknown argument %.60q; the known ones are %s", path, strings.Join(object.PropertyOrder, ", "))
}

func wrongType(path, want string, value any) error {
	got := "null"
	switch v := value.(type) {
	case map[string]any:
		got = "an object"
	case []any:
		got = "an array"
	case string:
		got = fmt.Sprintf("%.60q", v)
	case json.Number, bool:
		got = fmt.Sprintf("%.60s", fmt.Sprint(v))
	}
	if path == "" {
		return fmt.Errorf("the arguments must be %s, not %s", want, got)
	}
	return fmt.Errorf("argument %q must be %s, not %s", path, want, got)
}
