// Package mask overwrites the secrets in a byte stream with asterisks, keeping
// its length and its line count.
package mask

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"
)

const maxHeld = 64 << 10

// Writer masks what is written to it and passes it on.
type Writer struct {
	w       io.Writer
	secrets *regexp.Regexp
	held    []byte
	count   int
}

// NewWriter masks what is written to it and passes it on to w. environ is the
// command's environment, as KEY=VALUE.
func NewWriter(w io.Writer, environ []string) *Writer {
	patterns := []string{
		`\b(?:spw_|gh[pousr]_|npm_|glpat-|xox[abp]-|sk-|sk_live_|AIza|AKIA|eyJ)([\w.-]{16,})`,
		`(?i:authorization: (?:bearer|basic) )([\w.+/=-]{8,})`,
		`://[^\s:/@]*:([^\s/@$]+)@`,
	}
	secretName := regexp.MustCompile(`(?i)(TOKEN|SECRET|PASSWORD|_KEY)$`)
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); len(value) >= 8 && secretName.MatchString(name) {
			patterns = append(patterns, "("+regexp.QuoteMeta(strings.ToValidUTF8(value, "\uFFFD"))+")")
		}
	}
	return &Writer{w: w, secrets: regexp.MustCompile(strings.Join(patterns, "|"))}
}

// Write passes on the complete lines of p and holds back the rest.
func (m *Writer) Write(p []byte) (int, error) {
	m.held = append(m.held, p...)
	n := bytes.LastIndexByte(m.held, '\n') + 1
	if len(m.held)-n > maxHeld {
		n = len(m.held)
	}
	return len(p), m.release(n)
}

// Close flushes what is held back. It does not close the underlying writer.
func (m *Writer) Close() error { return m.release(len(m.held)) }

// Count returns the number of secrets masked so far.
func (m *Writer) Count() int { return m.count }

func (m *Writer) release(n int) error {
	if n == 0 {
		return nil
	}
	for _, match := range m.secrets.FindAllSubmatchIndex(m.held[:n], -1) {
		m.count++
		for g := 2; g < len(match); g += 2 {
			for i := match[g]; i < match[g+1]; i++ {
				if m.held[i] != '\n' {
					m.held[i] = '*'
				}
			}
		}
	}
	_, err := m.w.Write(m.held[:n])
	m.held = append(m.held[:0], m.held[n:]...)
	return err
}

// String returns s with its secrets masked.
func String(s string, environ []string) string {
	var masked strings.Builder
	m := NewWriter(&masked, environ)
	_, _ = m.Write([]byte(s)) // a Builder cannot fail
	_ = m.Close()
	return masked.String()
}

// Notice is the line that tells a preview's reader about count masks.
func Notice(count int) string {
	noun := "secrets"
	if count == 1 {
		noun = "secret"
	}
	return fmt.Sprintf("[%d %s masked with *** by Spillway; the real output has no masks, so never write one into a file]", count, noun)
}
