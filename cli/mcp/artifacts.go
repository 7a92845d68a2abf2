package mcp

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/spill"
)

const defaultKind = "file"

type artifactPut struct {
	Name    string `json:"name" jsonschema:"a label, such as plan.md"`
	Content string `json:"content"`
	Kind    string `json:"kind,omitempty" jsonschema:"file (the default) or state"`
	Base64  bool   `json:"base64,omitempty" jsonschema:"content is base64 of binary data"`
}

type artifactRef struct {
	Artifact string `json:"artifact" jsonschema:"an artifact's name, id or path"`
}

type artifactGet struct {
	artifactRef
	Offset int `json:"offset,omitempty" jsonschema:"the byte to start from, as the last answer gave it"`
}

type artifactQuery struct {
	NamePrefix string `json:"name_prefix,omitempty"`
}

func (s *server) addArtifactTools(tools *sdk.Server) {
	add(tools, "put_artifact", destroys,
		"Keep a note, a checkpoint or a small file across sessions. It replaces any artifact of the same name and kind.", s.putArtifact)
	add(tools, "get_artifact", reads, "Read an artifact. A long one comes in parts, and a binary one as base64.", s.getArtifact)
	add(tools, "list_artifacts", reads, "List artifacts, with their ids, sizes and paths.", s.listArtifacts)
	add(tools, "delete_artifact", destroys, "Delete an artifact for good.", s.deleteArtifact)
}

func artifactLine(a api.Artifact) string {
	return strings.TrimSpace(fmt.Sprintf("%s  %s  %q  %d bytes  %s", a.ID, a.Kind, a.Name, a.Bytes, a.Path))
}

func (s *server) putArtifact(ctx context.Context, in artifactPut) (string, error) {
	content := api.Content(in.Content)
	if in.Base64 {
		if err := content.UnmarshalText([]byte(in.Content)); err != nil {
			return "", err
		}
	}
	reply, err := s.daemon.Save(ctx, s.Subject, cmp.Or(in.Kind, defaultKind), in.Name, content)
	return artifactLine(reply.Artifact), err
}

// find prefers a name to a path, since a name may look like one.
func (s *server) find(ctx context.Context, ref string) (id string, err error) {
	if uuid.Validate(ref) != nil {
		if id, err := s.daemon.Named(ctx, s.Subject, ref); !errors.Is(err, api.NotFound) {
			return id, err
		}
	}
	return s.daemon.ID(ctx, ref)
}

func (s *server) getArtifact(ctx context.Context, in artifactGet) (string, error) {
	id, err := s.find(ctx, in.Artifact)
	if err != nil {
		return "", err
	}
	reply, err := client.Call(ctx, s.daemon, api.GetArtifact, api.Get{ID: id})
	if err != nil {
		return "", err
	}
	content := reply.Content
	if in.Offset < 0 || in.Offset > len(content) {
		return "", fmt.Errorf("offset must be from 0 to %d", len(content))
	}
	var text string
	end := min(len(content), in.Offset+spill.DefaultBudget)
	if utf8.Valid(content) {
		for end < len(content) && !utf8.RuneStart(content[end]) {
			end--
		}
		text = string(content[in.Offset:end])
	} else {
		text = "[binary, as base64]\n" + base64.StdEncoding.EncodeToString(content[in.Offset:end])
	}
	if end < len(content) {
		text += fmt.Sprintf("\n[%d more bytes: call again with offset %d]", len(content)-end, end)
	}
	return text, nil
}

func (s *server) listArtifacts(ctx context.Context, in artifactQuery) (string, error) {
	const enough = 300 // more than the budget holds
	var lines []string
	for a, err := range s.daemon.Artifacts(ctx, api.List{Subject: s.Subject, NamePrefix: in.NamePrefix, Limit: 100}) {
		if err != nil {
			return "", err
		}
		if lines = append(lines, artifactLine(a)); len(lines) == enough {
			break
		}
	}
	return page(lines, "artifacts"), nil
}

func (s *server) deleteArtifact(ctx context.Context, in artifactRef) (string, error) {
	id, err := s.find(ctx, in.Artifact)
	if err == nil {
		_, err = s.daemon.Remove(ctx, api.Delete{ID: id})
	}
	return "deleted", err
}
