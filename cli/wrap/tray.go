package wrap

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const (
	trayPattern = "spillway-preview-*.txt"
	// trayLife is how long a preview may wait for a read that was cancelled or refused.
	trayLife = time.Minute
	// longestLine is where Gemini CLI's read_file cuts a line, in UTF-16 units. Bytes are never fewer.
	longestLine = 2000
)

// tray is Gemini CLI's own temp folder for a project, which it may always read. No other
// folder is opened to it, because it refuses to start once one that it was given is missing.
type tray string

func trayBeside(transcript string) (t tray, ok bool) {
	at := strings.LastIndex(transcript, "/chats/")
	return tray(transcript[:max(0, at)]), at > 0 && filepath.IsAbs(transcript)
}

// logs is where Gemini CLI would have saved a session's outputs itself, and which it deletes with the session.
func (t tray) logs(session string) string {
	return filepath.Join(string(t), "tool-outputs", "session-"+regexp.MustCompile(`[^\w-]`).ReplaceAllString(session, "_"))
}

// put leaves a preview to be read. Erasure would not find it, so it stays only until then. Of
// two hooks that get the same event, the user's and a repository's, the second gets fs.ErrExist.
func (t tray) put(event []byte, preview func() (string, error)) (path string, err error) {
	path = filepath.Join(string(t), strings.Replace(trayPattern, "*", fmt.Sprintf("%.8x", sha256.Sum256(event)), 1))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	text, err := preview()
	if err == nil {
		_, err = file.WriteString(fold(text))
	}
	if err = cmp.Or(err, file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return path, err
}

// discard removes the preview that has just been read, if that was one, and any that was left unread.
func (t tray) discard(read string) {
	entries, _ := os.ReadDir(string(t))
	for _, entry := range entries {
		if ours, _ := filepath.Match(trayPattern, entry.Name()); !ours {
			continue
		}
		if info, err := entry.Info(); entry.Name() == filepath.Base(read) || err == nil && time.Since(info.ModTime()) > trayLife {
			_ = os.Remove(filepath.Join(string(t), entry.Name()))
		}
	}
}

// fold breaks the lines that read_file would cut.
func fold(text string) string {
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
