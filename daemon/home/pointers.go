package home

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"spillway/daemon/api"
)

// PointerFolders returns the folders, other than Logs, in which a project's
// pointers can lie: its mounts, and the stand-ins for LogRoot. It makes none of them.
func (d Dir) PointerFolders(chosen Settings, project string) (mounts, tempRoots []string) {
	last, _ := d.LastDaemon()
	settings := chosen.Over(last.UsualSettings())
	for _, m := range settings.Mounts {
		if m.Project == project {
			mounts = append(mounts, m.Dir)
		}
	}
	if project == api.DefaultProject && len(settings.Mounts) == 0 && !chosen.NoMount {
		// Without a chosen socket, the next daemon may be started with or without a runtime folder.
		standard, _ := d.DefaultSocket(false)
		bare := filepath.Join(privateTemp(os.TempDir()), d.tag(), socketName)
		for _, socket := range []string{cmp.Or(settings.Socket, standard), cmp.Or(chosen.Socket, standard), cmp.Or(chosen.Socket, bare)} {
			if mount := defaultMount(socket); !slices.Contains(mounts, mount) {
				mounts = append(mounts, mount)
			}
		}
	}
	return mounts, d.possibleTempRoots()
}
