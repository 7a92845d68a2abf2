// Package mcp serves Spillway's commands, logs and artifacts as MCP tools.
package mcp

import (
	"context"
	"errors"
	"io"
	"os"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"spillway/daemon/client"
	"spillway/daemon/deliver"
	"spillway/daemon/launch"
	"spillway/spill"
	"spillway/spill/history"
)

const instructions = "Run shell commands with execute_command. Output that is too big comes back as a preview, " +
	"with the likely failure in it and the path of the whole log. Look further with grep_log and read_log, " +
	"or with your own file tools; do not run the command again through head or tail."

// Caller is whose commands a server runs. With no Session, the server is a session of its own.
type Caller struct {
	Subject, Session string
	// Budget is for a call that gives no max_output_size. 0 means the default.
	Budget int
}

// server runs commands itself, in its own directory and environment, and asks the daemon for the rest.
type server struct {
	Caller
	target launch.Target
	daemon *client.Client
	// closing ends with the connection, and stops the commands that still owe a reply.
	closing context.Context
}

// Serve answers on standard input and output until the client goes away or ctx ends.
func Serve(ctx context.Context, target launch.Target, caller Caller, version string) error {
	caller.Session = spill.OwnSession(caller.Session, "mcp-"+history.NewID())
	s := &server{Caller: caller, target: target, daemon: target.Client(), closing: ctx}
	defer s.daemon.Close()
	deliver.CatchUp(target)
	defer deliver.CatchUp(target)
	tools := sdk.NewServer(&sdk.Implementation{Name: "spillway", Version: version}, &sdk.ServerOptions{Instructions: instructions})
	s.addCommandTools(tools)
	s.addLogTools(tools)
	s.addArtifactTools(tools)
	if err := tools.Run(ctx, newStdio(os.Stdin, os.Stdout)); ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// effect is what a tool does to the world, for the harness that must approve it.
type effect int

const (
	reads effect = iota
	destroys
	doesAnything
)

// add registers a tool that answers in plain text, which costs a model fewer tokens than JSON does.
func add[In any](tools *sdk.Server, name string, does effect, description string, handle func(context.Context, In) (string, error)) {
	tool := &sdk.Tool{Name: name, Description: description, Annotations: &sdk.ToolAnnotations{
		ReadOnlyHint: does == reads, DestructiveHint: new(does != reads), OpenWorldHint: new(does == doesAnything),
	}}
	if _, ok := any(*new(In)).(spill.Request); ok {
		tool.InputSchema = commandSchema()
	}
	sdk.AddTool(tools, tool, func(ctx context.Context, _ *sdk.CallToolRequest, in In) (*sdk.CallToolResult, any, error) {
		text, err := handle(ctx, in)
		if err != nil {
			return nil, nil, err
		}
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, nil
	})
}
