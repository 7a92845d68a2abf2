package runs

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spillway/daemon/api"
	"spillway/spill"
	"spillway/spill/history"
	"spillway/spill/logdir"
	"spillway/store"
)

const (
	// uploadPrefix starts the name of a folder, among a project's logs, that holds an upload until it is whole.
	uploadPrefix = ".upload-"
	// maxUploadedText bounds what a guest can put in the index with each run, which is held in memory.
	maxUploadedText = 20 << 10
)

// Upload stores a guest's run, and with it one finished log if the upload names one. It can be repeated safely.
func (x *Index) Upload(by store.Actor, in api.Upload, content io.Reader) (api.Stored, error) {
	if err := checkUpload(in); err != nil {
		return api.Stored{}, err
	}
	own := x.Home.Logs(by.Project)
	side := logdir.SideRecord{Key: logdir.Key{Folder: own}, Run: in.Run}
	var received *logdir.Writer
	if in.Log != nil {
		staging, err := os.MkdirTemp(string(own), uploadPrefix)
		if err != nil {
			return api.Stored{}, err
		}
		defer os.RemoveAll(staging)
		if received, err = receive(logdir.Folder(staging), *in.Log, x.limits(by.Project), content); err != nil {
			return api.Stored{}, err
		}
		unlock := x.uploading.lock(by.Project, in.Run.ID)
		defer unlock()
	}
	known := x.store.Run(by.Project, in.Run.ID)
	if known != nil && (known.Subject != in.Run.Subject || !known.Run.Uploaded && (known.Running() || known.Run.Order != in.Run.Order)) {
		return api.Stored{}, api.Conflict.Errorf("another run has this id")
	}
	if received != nil {
		if _, err := x.store.Log(by.Project, received.Name); errors.Is(err, store.ErrNotFound) {
			if err := os.Rename(received.Path(), own.Path(received.Name)); err != nil {
				return api.Stored{}, err
			}
			side.Logs = []logdir.Log{received.Log}
		}
	}
	// A guest cannot put its run ahead of those yet to start. After the clock has stepped back, its order means nothing here, so the run counts as the newest.
	now := x.Now()
	latest, _ := own.NextOrder(now)
	run := store.Run{Run: in.Run, Uploaded: true}
	if run.Order = max(0, min(run.Order, latest)); latest > now.UnixNano() {
		run.Order = latest
	}
	if err := x.saveRun(by, run, side); err != nil {
		if errors.Is(err, store.ErrNotFound) {
			err = api.Erased.Errorf("the run was erased")
		}
		for _, log := range side.Logs {
			err = errors.Join(err, own.Remove(log.Name, true))
		}
		return api.Stored{}, err
	}
	return x.stored(by.Project, run.ID), nil
}

// KeptLogs returns those of the logs that were neither erased nor removed.
func (x *Index) KeptLogs(by store.Actor, in api.LogIDs) (api.LogIDs, error) {
	return api.LogIDs{IDs: slices.DeleteFunc(in.IDs, func(id string) bool {
		_, err := x.store.Log(by.Project, id+logdir.Extension)
		return errors.Is(err, store.ErrNotFound)
	})}, nil
}

func checkUpload(in api.Upload) error {
	if in.Log != nil {
		if _, run, ok := logdir.ParseName(in.Log.Name); !ok || run != in.Run.ID || in.Log.End == nil {
			return api.InvalidBody.Errorf("the log must be a finished one of the run")
		}
	}
	switch {
	case !history.IsID(in.Run.ID) || in.Run.Started.IsZero() || in.Log == nil && in.Run.End == nil && !in.Run.Job:
		return api.InvalidBody.Errorf("the run must have an id, a start, and a log or an end, unless it is a job")
	case in.Run.TextBytes() > maxUploadedText || in.Run.End != nil && len(in.Run.End.Stages) > history.MaxStages:
		return api.InvalidBody.Errorf("a run may have %d stages, and %d bytes of text in all", history.MaxStages, maxUploadedText)
	}
	if err := spill.CheckSession(in.Run.Session); err != nil {
		return api.InvalidBody.Errorf("%v", err)
	}
	return store.CheckSubject(in.Run.Subject)
}

// receive writes an uploaded log under the project's limits. The checksum is ours, not the guest's.
func receive(folder logdir.Folder, sent logdir.Log, limits history.Limits, content io.Reader) (*logdir.Writer, error) {
	log, err := folder.CreateLog(logdir.Log{Name: sent.Name, Budget: sent.Budget, Shown: sent.Shown}, limits, io.Discard)
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(log, content)
	log.Close()
	log.End.Time, log.End.Masked = sent.End.Time, sent.End.Masked
	log.End.Dropped, log.End.Gap = log.End.Dropped+sent.End.Dropped, cmp.Or(log.End.Gap, sent.End.Gap)
	return log, err
}

// removeCutUploads clears what a daemon left when it was killed during an upload.
func (x *Index) removeCutUploads(project string) {
	own := string(x.Home.Logs(project))
	entries, _ := os.ReadDir(own)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), uploadPrefix) {
			_ = os.RemoveAll(filepath.Join(own, entry.Name())) // the next start tries again
		}
	}
}
