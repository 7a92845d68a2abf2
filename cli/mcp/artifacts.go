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

// artifactPart is as much of an artifact's content as one answer holds.
type artifactPart struct {
	api.Artifact
	Content    string `json:"content"`
	Base64     bool   `json:"base64" jsonschema:"content is base64 of binary data"`
	NextOffset int    `json:"next_offset,omitempty" jsonschema:"the offset of the next part, if there is one"`
}

type artifactList struct {
	Artifacts []api.Artifact `json:"artifacts"`
	More      bool           `json:"more" jsonschema:"more artifacts match than these"`
}

func (s *server) addArtifactTools() {
	add(s, "put_artifact", destroys,
		"Keep a note, a checkpoint or a small file across sessions. It replaces any artifact of the same name and kind.", s.putArtifact)
	add(s, "get_artifact", reads, "Read an artifact. A long one comes in parts, and a binary one as base64.", s.getArtifact)
	add(s, "list_artifacts", reads, "List artifacts, with their ids, sizes and paths.", s.listArtifacts)
	add(s, "delete_artifact", destroys, "Delete an artifact for good.", s.deleteArtifact)
}

func artifactLine(a api.Artifact) string {
	return strings.TrimSpace(fmt.Sprintf("%s  %s  %q  %d bytes  %s", a.ID, a.Kind, a.Name, a.Bytes, a.Path))
}

func (s *server) putArtifact(ctx context.Context, in artifactPut) (string, api.Artifact, error) {
	content := api.Content(in.Content)
	if in.Base64 {
		if err := content.UnmarshalText([]byte(in.Content)); err != nil {
			return "", api.Artifact{}, err
		}
	}
	reply, err := s.daemon.Save(ctx, s.Subject, cmp.Or(in.Kind, defaultKind), in.Name, content)
	return artifactLine(reply.Artifact), reply.Artifact, err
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

func (s *server) getArtifact(ctx context.Context, in artifactGet) (string, artifactPart, error) {
	id, err := s.find(ctx, in.Artifact)
	if err != nil {
		return "", artifactPart{}, err
	}
	reply, err := client.Call(ctx, s.daemon, api.GetArtifact, api.Get{ID: id})
	if err != nil {
		return "", artifactPart{}, err
	}
	content := reply.Content
	if in.Offset < 0 || in.Offset > len(content) {
		return "", artifactPart{}, fmt.Errorf("offset must be from 0 to %d", len(content))
	}
	var text string
	part := artifactPart{Artifact: reply.Artifact, Base64: !utf8.Valid(content)}
	const room = spill.DefaultBudget - 100 // our own lines take the rest
	end := min(len(content), in.Offset+room)
	if part.Base64 {
		end = min(len(content), in.Offset+base64.StdEncoding.DecodedLen(room))
		part.Content = base64.StdEncoding.EncodeToString(content[in.Offset:end])
		text = "[binary, as base64]\n" + part.Content
	} else {
		for end < len(content) && !utf8.RuneStart(content[end]) {
			end--
		}
		part.Content = string(content[in.Offset:end])
		text = part.Content
	}
	if end < len(content) {
		part.NextOffset = end
		text += fmt.Sprintf("\n[%d more bytes: call again with offset %d]", len(content)-end, end)
	}
	return text, part, nil
}

func (s *server) listArtifacts(ctx context.Context, in artifactQuery) (string, artifactList, error) {
	const enough = 300 // more than the budget holds
	var lines []string
	list := artifactList{Artifacts: []api.Artifact{}}
	for a, err := range s.daemon.Artifacts(ctx, api.List{Subject: s.Subject, NamePrefix: in.NamePrefix, Limit: 100}) {
		if err != nil {
			return "", artifactList{}, err
		}
		if len(lines) == enough {
			list.More = true
			break
		}
		lines, list.Artifacts = append(lines, artifactLine(a)), append(list.Artifacts, a)
	}
	return page(lines, "artifacts"), list, nil
}

func (s *server) deleteArtifact(ctx context.Context, in artifactRef) (string, api.Deleted, error) {
	id, err := s.find(ctx, in.Artifact)
	if err != nil {
		return "", api.Deleted{}, err
	}
	reply, err := s.daemon.Remove(ctx, api.Delete{ID: id})
	return "deleted", reply, err
}
