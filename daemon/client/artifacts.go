package client

import (
	"context"
	"errors"
	"iter"

	"github.com/google/uuid"

	"spillway/daemon/api"
)

// saveTries bounds how often Save starts over because another writer came first.
const saveTries = 100

// Save updates the artifact of a subject, kind and name, or creates it under a new id.
func (c *Client) Save(ctx context.Context, subject, kind, name string, content []byte) (reply api.PutReply, err error) {
	put := api.Put{Subject: subject, Kind: kind, Name: name, Content: content}
	if name == "" {
		put.ID = uuid.NewString()
		return Call(ctx, c, api.PutArtifact, put)
	}
	for range saveTries {
		if reply, err = c.saveNamed(ctx, put); !errors.Is(err, api.ArtifactConflict) && !errors.Is(err, api.NotFound) {
			break
		}
	}
	return reply, err
}

func (c *Client) saveNamed(ctx context.Context, put api.Put) (api.PutReply, error) {
	holder, err := Call(ctx, c, api.FindArtifact, api.Find{Subject: put.Subject, Kind: put.Kind, Name: put.Name})
	switch {
	case errors.Is(err, api.NotFound):
		put.ID, put.UniqueName = uuid.NewString(), true
	case err != nil:
		return api.PutReply{}, err
	default:
		put.ID, put.ExpectedVersion = holder.ID, holder.Version
	}
	return Call(ctx, c, api.PutArtifact, put)
}

// ID returns the id of the artifact that is named by an id or by an absolute path in the mount.
func (c *Client) ID(ctx context.Context, idOrPath string) (string, error) {
	if uuid.Validate(idOrPath) == nil {
		return idOrPath, nil
	}
	found, err := Call(ctx, c, api.FindArtifact, api.Find{Path: idOrPath})
	return found.ID, err
}

// Named returns the id of a subject's file, or else state, with a name.
func (c *Client) Named(ctx context.Context, subject, name string) (id string, err error) {
	found, err := Call(ctx, c, api.FindArtifact, api.Find{Subject: subject, Kind: "file", Name: name})
	if errors.Is(err, api.NotFound) {
		found, err = Call(ctx, c, api.FindArtifact, api.Find{Subject: subject, Kind: "state", Name: name})
	}
	return found.ID, err
}

// Remove deletes an artifact. If the request names no version, whichever is current goes.
func (c *Client) Remove(ctx context.Context, request api.Delete) (api.Deleted, error) {
	if request.ExpectedVersion == "" {
		current, err := Call(ctx, c, api.GetArtifact, api.Get{ID: request.ID, Subject: request.Subject})
		if errors.Is(err, api.StoreDamaged) {
			current.Version = uuid.Nil.String()
		} else if err != nil {
			return api.Deleted{}, err
		}
		request.ExpectedVersion = current.Version
	}
	return Call(ctx, c, api.DeleteArtifact, request)
}

// Artifacts yields every page of a list. An error is the last thing yielded.
func (c *Client) Artifacts(ctx context.Context, query api.List) iter.Seq2[api.Artifact, error] {
	return pages(query.After, func(after string) ([]api.Artifact, *api.Cursor, error) {
		query.After = after
		page, err := Call(ctx, c, api.ListArtifacts, query)
		return page.Artifacts, page.Next, err
	})
}

// Logs is Artifacts for logs.
func (c *Client) Logs(ctx context.Context, query api.LogQuery) iter.Seq2[api.Log, error] {
	return pages(query.After, func(after string) ([]api.Log, *api.Cursor, error) {
		query.After = after
		page, err := Call(ctx, c, api.ListLogs, query)
		return page.Logs, page.Next, err
	})
}

// Runs is Artifacts for the history.
func (c *Client) Runs(ctx context.Context, query api.RunQuery) iter.Seq2[api.RunRecord, error] {
	return pages(query.After, func(after string) ([]api.RunRecord, *api.Cursor, error) {
		query.After = after
		page, err := Call(ctx, c, api.ListRuns, query)
		return page.Runs, page.Next, err
	})
}

// Audit yields the project's audit trail, oldest first.
func (c *Client) Audit(ctx context.Context) iter.Seq2[api.AuditEntry, error] {
	return pages("", func(after string) ([]api.AuditEntry, *api.Cursor, error) {
		page, err := Call(ctx, c, api.ListAudit, api.AuditQuery{After: after})
		return page.Entries, page.Next, err
	})
}

func pages[T any](after string, fetch func(after string) ([]T, *api.Cursor, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for next := (&api.Cursor{ID: after}); next != nil; {
			var page []T
			var err error
			if page, next, err = fetch(next.ID); err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}
