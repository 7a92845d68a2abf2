package daemon

import (
	"github.com/google/uuid"

	"spillway/daemon/api"
	"spillway/store"
)

// selector checks a selector, and refuses a bad one with the route's own code.
func selector(in api.Selector, bad api.Code) (store.Selector, error) {
	sel := store.Selector{Subject: in.Subject, Sources: map[uuid.UUID]bool{}}
	switch {
	case in.Subject == "" && len(in.Sources) == 0:
		return sel, api.NoSubject.Errorf("give data_subject_id or source_observation_ids")
	case in.Subject != "" && len(in.Sources) > 0:
		return sel, bad.Errorf("give data_subject_id or source_observation_ids, not both")
	case len(in.Sources) > api.MaxSources:
		return sel, bad.Errorf("source_observation_ids holds %d ids; the limit is %d", len(in.Sources), api.MaxSources)
	case in.Subject != "":
		if err := store.CheckSubject(in.Subject); err != nil {
			return sel, bad.Errorf("%v", err)
		}
	}
	for _, text := range in.Sources {
		id, err := parseID("each of source_observation_ids", text)
		if err != nil {
			return sel, bad.Errorf("%v", err)
		}
		sel.Sources[id] = true
	}
	return sel, nil
}

func sections(c store.Counts) map[string]int {
	return map[string]int{api.ArtifactSection: c.Artifacts, api.LogSection: c.Logs, api.RunSection: c.Runs}
}

func (d *daemon) erase(c *call, in api.Erasure) (api.ErasureReply, error) {
	sel, err := selector(in.Selector, api.InvalidErasure)
	if err != nil {
		return api.ErasureReply{}, err
	}
	ctx, cancel := d.untilStopping(c)
	defer cancel()
	e, err := d.engine.Erase(ctx, c.Actor, sel)
	if c.credential.Access != store.Owner { // the folders and the hosts are the owner's business
		e.Paths, e.ResidualHosts, e.Names = nil, nil, nil
	}
	return api.ErasureReply{
		Selector: in.Selector, Scope: c.Project, RequestID: e.ID.String(), CompletedAt: e.Completed,
		Deleted: sections(e.Deleted), Residual: sections(e.Residual), Clean: e.Residual == store.Counts{} && e.Unconfirmed == 0,
		ResidualPaths: e.Paths[:min(len(e.Paths), 100)], ResidualHosts: e.ResidualHosts, UnconfirmedHosts: e.Unconfirmed, UnconfirmedNames: e.Names,
	}, err
}
