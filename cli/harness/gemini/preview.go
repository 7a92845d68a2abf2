package gemini

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"spillway/spill/logdir"
)

const (
	claimPrefix = "spillway-claim-"
	// previewLifetime is how long a preview's file stays if its read was cancelled or refused.
	previewLifetime = time.Minute
	// longestLine is where read_file cuts a line, in UTF-16 units. We count bytes, which are never fewer.
	longestLine = 2000
)

// previewDir is Gemini CLI's own temp folder for a project, which it may always read. We do not
// open a folder of ours to it, because it refuses to start once such a folder is missing.
type previewDir string

func previewDirFor(transcript string) (d previewDir, ok bool) {
	at := strings.LastIndex(transcript, "/chats/")
	return previewDir(transcript[:max(0, at)]), at > 0 && filepath.IsAbs(transcript)
}

// logDir is where Gemini CLI saves a session's long outputs itself. It deletes them with the session.
func (d previewDir) logDir(session string) string {
	return filepath.Join(string(d), "tool-outputs", "session-"+regexp.MustCompile(`[^\w-]`).ReplaceAllString(session, "_"))
}

// claim leaves an empty file, so that of two hooks that get the same event only one saves a log. The other gets fs.ErrExist.
func (d previewDir) claim(runID string) error {
	file, err := os.OpenFile(filepath.Join(string(d), claimPrefix+runID), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// cleanUp deletes the file that was just read, if it is a preview, and any that has expired, with their claims.
// One that is left is a log of its run, so an erasure finds it.
func (d previewDir) cleanUp(session, justRead string) {
	entries, _ := os.ReadDir(string(d))
	for _, entry := range entries {
		run, isClaim := strings.CutPrefix(entry.Name(), claimPrefix)
		name := logdir.Name(logdir.Reply, run)
		if info, err := entry.Info(); isClaim && (name == filepath.Base(justRead) || err == nil && time.Since(info.ModTime()) > previewLifetime) {
			_ = os.Remove(filepath.Join(d.logDir(session), name))
			_ = os.Remove(filepath.Join(string(d), entry.Name()))
		}
	}
}

// foldLines breaks the lines that read_file would cut.
func foldLines(text string) string {
	var folded strings.Builder
	width := 0
	for _, r := range text {
		if r != '\n' && width+len(string(r)) > longestLine {
			folded.WriteByte('\n')
			width = 0
		}
		n, _ := folded.WriteRune(r)
		if width += n; r == '\n' {
			width = 0
		}
	}
	return folded.String()
}
