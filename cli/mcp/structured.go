package mcp

import (
	"context"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// harnessNames are parts of the names by which agent harnesses introduce themselves. Those have a model to feed, and
// no use for structured content. Given any, Claude Code and Codex would show the model that JSON in place of the text.
var harnessNames = []string{"claude", "codex", "gemini", "opencode"}

func (s *server) givesStructure(request sdk.Request) bool {
	if s.Structured != nil {
		return *s.Structured
	}
	named, ok := request.(interface{ ClientInfo() *sdk.Implementation })
	if !ok || named.ClientInfo() == nil {
		return true
	}
	name := strings.ToLower(named.ClientInfo().Name)
	return !slices.ContainsFunc(harnessNames, func(harness string) bool { return strings.Contains(name, harness) })
}

// textForHarnesses leaves output schemas and structured content out of the replies to a client that is to get only text.
func (s *server) textForHarnesses(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if err != nil || s.givesStructure(request) {
			return result, err
		}
		switch reply := result.(type) {
		case *sdk.CallToolResult:
			reply.StructuredContent = nil
		case *sdk.ListToolsResult:
			for i, tool := range reply.Tools {
				reply.Tools[i] = new(*tool) // the server keeps the original
				reply.Tools[i].OutputSchema = nil
			}
		}
		return result, nil
	}
}
