package mcp

import (
	"maps"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"spillway/spill"
)

// schemaOf describes the JSON form of a Go type. A field is required unless it is tagged omitempty.
func schemaOf[T any]() *jsonschema.Schema {
	schema, err := jsonschema.For[T](nil)
	if err != nil {
		panic(err) // the type is fixed at compile time
	}
	return schema
}

// inputSchema describes a tool's arguments. Of a command's request, it offers only the fields that describe themselves.
func inputSchema[In any]() *jsonschema.Schema {
	schema := schemaOf[In]()
	if reflect.TypeFor[In]() == reflect.TypeFor[spill.Request]() {
		maps.DeleteFunc(schema.Properties, func(_ string, field *jsonschema.Schema) bool { return field.Description == "" })
		schema.PropertyOrder = slices.DeleteFunc(schema.PropertyOrder, func(name string) bool { return schema.Properties[name] == nil })
		schema.Required = []string{"command"}
	}
	return schema
}
