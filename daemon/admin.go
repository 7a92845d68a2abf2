package daemon

import (
	"cmp"
	"os"

	"github.com/google/uuid"

	"spillway/daemon/api"
	"spillway/spill"
	"spillway/store"
)

const auditPage = 1000

func project(p store.ProjectStatus) api.Project {
	return api.Project{
		ProjectSettings: api.ProjectSettings{Name: p.Name, RetentionDays: p.RetentionDays},
		CreatedAt:       p.Created,
		Artifacts:       api.ArtifactUse{ArtifactLimits: api.ArtifactLimits(p.Artifacts), UsedBytes: p.Usage.ArtifactBytes, UsedObjects: p.Usage.Artifacts},
		Logs:            api.LogUse{LogLimits: api.LogLimits(p.Logs), UsedBytes: p.Usage.LogBytes, UsedLogs: p.Usage.Logs},
	}
}

func (d *daemon) project(name string) (api.Project, error) {
	p, err := d.store.Project(name)
	return project(p), err
}

func (d *daemon) createProject(c *call, in api.ProjectSettings) (api.Project, error) {
	if err := d.applied(d.store.CreateProject(store.Actor{Project: in.Name, Principal: c.Principal}, in.RetentionDays)); err != nil {
		return api.Project{}, err
	}
	return d.project(in.Name)
}

func (d *daemon) setRetention(c *call, in api.ProjectSettings) (api.Project, error) {
	by := store.Actor{Project: cmp.Or(in.Name, c.Project), Principal: c.Principal}
	if err := d.applied(d.store.SetRetention(by, in.RetentionDays)); err != nil {
		return api.Project{}, err
	}
	return d.project(by.Project)
}

func (d *daemon) listProjects(*call, api.Empty) (out api.ProjectList, err error) {
	for _, p := range d.store.Projects() {
		out.Projects = append(out.Projects, project(p))
	}
	return out, nil
}

func credential(c store.Credential) api.Credential {
	return api.Credential{
		ID: c.ID.String(), Project: c.Project, Label: c.Label, Access: string(c.Access), Exec: c.Exec,
		CreatedAt: c.Created, ExpiresAt: c.Expires, RevokedAt: c.Revoked,
	}
}

func (d *daemon) issueCredential(c *call, in api.Grant) (api.Issued, error) {
	issued, token, err := d.store.Issue(c.Actor, store.Grant{
		Label: in.Label, Access: cmp.Or(store.Access(in.Access), store.Agent), Exec: in.Exec, Lifetime: spill.Seconds(in.ExpiresIn),
	})
	return api.Issued{Credential: credential(issued), Token: token}, err
}

func (d *daemon) listCredentials(c *call, _ api.Empty) (api.CredentialList, error) {
	out := api.CredentialList{Credentials: []api.Credential{}}
	for _, issued := range d.store.Credentials(c.Project) {
		out.Credentials = append(out.Credentials, credential(issued))
	}
	return out, nil
}

func (d *daemon) revokeCredential(c *call, in api.Revocation) (api.Credential, error) {
	id, err := parseID("id", in.ID)
	if err != nil {
		return api.Credential{}, err
	}
	revoked, err := d.store.Revoke(c.Actor, id)
	return credential(revoked), err
}

func (d *daemon) listAudit(c *call, in api.AuditQuery) (api.AuditPage, error) {
	out := api.AuditPage{Entries: []api.AuditEntry{}}
	after, err := parseID("after", cmp.Or(in.After, uuid.Nil.String()))
	if err != nil {
		return out, err
	}
	entries, err := d.store.Audit(c.Project, after, auditPage+1)
	if len(entries) > auditPage {
		entries = entries[:auditPage]
		out.Next = &api.Cursor{ID: entries[auditPage-1].ID.String()}
	}
	for _, e := range entries {
		out.Entries = append(out.Entries, api.AuditEntry{
			ID: e.ID.String(), Operation: e.Operation, Principal: e.Principal.String(), Project: e.Project,
			Magnitude: e.Magnitude, OccurredAt: e.Occurred,
		})
	}
	return out, err
}

func (d *daemon) status(c *call, _ api.Empty) (api.Status, error) {
	d.runs.Refresh(c.Project)
	p, err := d.project(c.Project)
	out := api.Status{
		PID: os.Getpid(), Version: d.Version, StartedAt: d.started.UTC(), Socket: d.socket(), DataDir: string(d.Home), Project: p,
	}
	if m := d.mounts.of(c.Project); m.view != nil {
		out.Mount, out.Passthrough = m.Dir, m.view.Passthrough()
	} else {
		out.MountError = m.problem.Error()
	}
	out.FreeBytes, out.MinFree = d.store.Disk()
	if c.credential.Access == store.Owner {
		out.Damage = d.store.Damage()
	}
	out.DamagedLogs = map[string][]string{}
	for _, p := range d.store.Projects() {
		if p.Name != c.Project && c.credential.Access != store.Owner {
			continue
		}
		if ids := d.runs.DamagedLogs(p.Name); len(ids) > 0 {
			out.DamagedLogs[p.Name] = ids
		}
	}
	return out, err
}
