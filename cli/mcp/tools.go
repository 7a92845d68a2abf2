package mcp

import (
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// effect is what a tool does to the world, for the harness that must approve it.
type effect int

const (
	reads effect = iota
	destroys
	doesAnything
)

// handler does a tool's work. It answers twice: in plain text for a model, which costs
// fewer tokens than JSON does, and in a struct for a program. With an error, both are ignored.
type handler[In, Out any] func(context.Context, In) (text string, data Out, err error)

// add registers a tool. Its schemas come from In and Out, and it gets lenient arguments and progress with no code of its own.
func add[In, Out any](s *server, name string, does effect, description string, handle handler[In, Out]) {
	arguments := inputSchema[In]()
	tool := &sdk.Tool{Name: name, Description: description, InputSchema: arguments, OutputSchema: schemaOf[Out](), Annotations: &sdk.ToolAnnotations{
		ReadOnlyHint: does == reads, DestructiveHint: new(does != reads), OpenWorldHint: new(does == doesAnything),
	}}
	// This is not the generic sdk.AddTool, which would refuse the arguments before we could convert them.
	s.tools.AddTool(tool, func(ctx context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		var in In
		if err := decodeArguments(call.Params.Arguments, arguments, &in); err != nil {
			return failure(err), nil
		}
		ctx, release := s.callContext(ctx)
		defer release()
		stopProgress := reportProgress(ctx, call)
		defer stopProgress()
		text, data, err := handle(ctx, in)
		if err != nil {
			return failure(err), nil
		}
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, StructuredContent: data}, nil
	})
}

// failure makes an error a tool's result. A model reads that, but may never see an error of the protocol.
func failure(err error) *sdk.CallToolResult {
	var result sdk.CallToolResult
	result.SetError(err)
	return &result
}
