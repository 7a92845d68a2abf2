package spill

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"spillway/spill/logdir"
	"spillway/spill/mask"
)

// secretsFile, below the home directory, holds the user's own patterns and names.
const secretsFile = ".config/spillway/secrets"

// findSecrets returns what to mask for a command, and a notice for each fault in the user's list.
// Such a fault stops no command, because a wrapper would then run it with no masks at all.
func findSecrets(spec Spec) (secrets mask.Secrets, notices []string) {
	var list mask.List
	var faults []error
	// Ours count too, since a command can read them even where its request has replaced them.
	environ := os.Environ()
	for name, value := range spec.Env {
		environ = append(environ, name+"="+value)
	}
	if path := filepath.Join(os.Getenv("HOME"), secretsFile); filepath.IsAbs(path) {
		text, err := os.ReadFile(path)
		if err == nil {
			text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
		}
		if list, faults = mask.ParseList(string(text), environ); err != nil && !logdir.Gone(err) {
			faults = append(faults, fmt.Errorf("it masks nothing, because it cannot be read: %w", logdir.Cause(err)))
		}
	}
	const mostNotices = 3
	for _, fault := range faults[:min(len(faults), mostNotices)] {
		notices = append(notices, fmt.Sprintf("[spillway: ~/%s: %v]", secretsFile, fault))
	}
	return mask.Find(environ, spec.label(), list), notices
}

// HasSecrets reports whether a command's output would have masks in its reply, however small.
func HasSecrets(spec Spec, output string) bool {
	secrets, _ := findSecrets(spec)
	return spec.Redacts() && mask.String(output, secrets, mask.Standing) != output
}

// maskOutput masks a text as a log of this run would be.
func (r *recorder) maskOutput(text string) string {
	if !r.spec.Redacts() {
		return text
	}
	return mask.String(text, r.secrets(), mask.All)
}

// noteMasks explains the masks in the streams that pass verbatim, and any fault in the user's list. A preview
// explains its own. The notices go at the end of the last stream, so that standard output holds only the command's.
func (p *pipeline) noteMasks(succeeded bool) {
	count := 0
	for _, s := range p.streams {
		if _, verbatim := s.verbatim(succeeded); s.masker != nil && (verbatim || s.saving != nil && s.saving.masks() == 0) {
			count += s.masker.Count()
		}
	}
	last := p.streams[len(p.streams)-1]
	if p.spec.Redacts() {
		last.notices = append(last.notices, p.listNotices()...)
	}
	if count > 0 {
		last.notices = append(last.notices, mask.Notice(count))
	}
}
