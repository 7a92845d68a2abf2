package store

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxFileName is the kernel's NAME_MAX.
const maxFileName = 255

// Path is a place in a mount. Empty fields make it a folder: the zero Path is the root.
type Path struct {
	Subject string
	Kind    Kind
	Name    string
}

func (p Path) String() string { return path.Join(p.Subject, string(p.Kind), p.Name) }

// Child returns the path of an entry in this folder.
func (p Path) Child(name string) Path {
	switch {
	case p.Subject == "":
		p.Subject = name
	case p.Kind == "":
		p.Kind = Kind(name)
	default:
		p.Name = name
	}
	return p
}

// Split is the inverse of Child.
func (p Path) Split() (folder Path, name string) {
	switch {
	case p.Name != "":
		return Path{Subject: p.Subject, Kind: p.Kind}, p.Name
	case p.Kind != "":
		return Path{Subject: p.Subject}, string(p.Kind)
	}
	return Path{}, p.Subject
}

// safeLabel turns a label into a file name that no other label gets. The mark
// of a shortened one, "%~", cannot come from escaping.
func safeLabel(label string) string {
	name := escape(label)
	if len(name) <= maxFileName {
		return name
	}
	sum := sha256.Sum256([]byte(label))
	return withSuffix(name, fmt.Sprintf("%%~%x", sum[:12]))
}

func escape(label string) string {
	unsafe := func(r rune) bool { return r == '/' || r == '%' || unicode.IsControl(r) }
	if label == "." || label == ".." {
		return strings.Repeat("%2E", len(label))
	}
	if !strings.ContainsFunc(label, unsafe) {
		return label
	}
	var name strings.Builder
	for _, r := range label {
		if !unsafe(r) {
			name.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&name, "%%%02X", b)
		}
	}
	return name.String()
}

// withSuffix puts suffix before name's extension, and shortens the stem to fit.
func withSuffix(name, suffix string) string {
	const maxExtension = 16
	ext := path.Ext(name)
	if ext == name || len(ext) > maxExtension {
		ext = ""
	}
	stem := strings.TrimSuffix(name, ext)
	if end := maxFileName - len(suffix) - len(ext); len(stem) > end {
		for !utf8.RuneStart(stem[end]) {
			end--
		}
		if cut := strings.IndexByte(stem[end-2:end], '%'); cut >= 0 {
			end += cut - 2
		}
		stem = stem[:end]
	}
	return stem + suffix + ext
}

// chooseFile picks r's name in the mount: its own, unless a living artifact has that.
func (b *batch) chooseFile(p *project, r *Record) string {
	name := r.ID.String()
	if r.Name != "" {
		name = safeLabel(r.Name)
	}
	at := Path{safeLabel(r.Subject), r.Kind, name}
	for try := 1; ; try++ {
		holder, taken := p.paths.Get(p.placeOf(at))
		if !taken || holder.record.ID == r.ID || holder.record.Expired(b.now) {
			return at.Name
		}
		switch try {
		case 1:
			at.Name = withSuffix(name, "~"+r.ID.String()[:8])
		case 2:
			at.Name = withSuffix(name, "~"+r.ID.String())
		default:
			at.Name = withSuffix(name, fmt.Sprintf("~%s-%d", r.ID, try))
		}
	}
}
