// Package codex adds Spillway to Codex as an MCP server. It has no wrapper, since no
// way into Codex's own shell tool both keeps the user's rules and sees the whole output.
package codex

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"spillway/cli/harness"
)

const (
	header = "[mcp_servers.spillway]"
	// marker tells our table from one of the same name that the user wrote.
	marker = " # from `spillway setup codex`"
)

// New returns the harness.
func New() harness.Harness { return codex{} }

type codex struct{}

func (codex) Files() harness.Files {
	return harness.Files{
		UserDir: cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(os.Getenv("HOME"), ".codex")),
		User:    []string{"config.toml"}, Repository: []string{".codex/config.toml"},
	}
}

// serverKeys is the body of our table. It asks for XDG_RUNTIME_DIR, which says where the socket is, since Codex passes a server few variables.
// Go's quoting is valid TOML here, because setup has refused control characters.
func serverKeys(r harness.Request) string {
	args := []string{`"mcp"`}
	for _, flag := range r.Flags {
		args = append(args, strconv.Quote(flag))
	}
	return fmt.Sprintf("command = %q\nargs = [%s]\nenv_vars = [\"XDG_RUNTIME_DIR\"]\n", r.Binary, strings.Join(args, ", "))
}

// Edit adds, updates or removes our table, and then checks that the rest of the file means what it did before.
func (codex) Edit(p *harness.Plan) error {
	p.Advice = []string{"An MCP tool runs outside Codex's own shell rules and sandbox. Nothing was approved: Codex will ask before it runs a command this way."}
	text, table := string(p.Text), header+marker+"\n"+serverKeys(p.Request)
	rest, server, err := splitServer(text)
	if err != nil {
		return err
	}
	_, wanted, _ := splitServer(table)
	upToDate := reflect.DeepEqual(server["command"], wanted["command"]) && reflect.DeepEqual(server["args"], wanted["args"])
	ours := server != nil && (p.HasManifest || strings.Contains(text, marker))
	switch {
	case p.Remove && ours:
		text = withoutTable(text, p.Manifest.Added)
	case p.Remove, upToDate:
		return nil
	case server != nil && !ours:
		return errors.New("it has a server named spillway already")
	case ours:
		text = withNewKeys(p, text)
	default:
		p.Manifest.Added = withLineEndsOf(text, separator(text)+table)
		text += p.Manifest.Added
	}
	restNow, server, err := splitServer(text)
	// The values are compared as printed, because NaN never equals itself.
	if err != nil || fmt.Sprint(restNow) != fmt.Sprint(rest) || p.Remove != (server == nil) {
		return errors.New("its mcp_servers are written in a form that cannot be edited safely")
	}
	if p.Remove {
		p.Lines = []string{"- " + header + ", with all that is set in it"}
	} else {
		for line := range strings.Lines(table) {
			p.Lines = append(p.Lines, "+ "+strings.TrimSpace(line))
		}
	}
	p.Text = []byte(text)
	return nil
}

// splitServer decodes settings, and takes our server out of them.
func splitServer(text string) (rest, server map[string]any, err error) {
	err = toml.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &rest)
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := at.Position()
		err = fmt.Errorf("line %d, column %d: %w", line, column, err)
	}
	if servers, ok := rest["mcp_servers"].(map[string]any); ok {
		server, _ = servers["spillway"].(map[string]any)
		if delete(servers, "spillway"); len(servers) == 0 {
			delete(rest, "mcp_servers")
		}
	}
	return rest, server, err
}

// separator returns what it takes to leave a blank line after text.
func separator(text string) string {
	switch {
	case text == "":
		return ""
	case strings.HasSuffix(text, "\n"):
		return "\n"
	}
	return "\n\n"
}

func withLineEndsOf(text, lines string) string {
	if strings.Contains(text, "\r\n") {
		return strings.ReplaceAll(lines, "\n", "\r\n")
	}
	return lines
}

// withoutTable removes our table. What has since been put in it, such as approvals, goes too, since it is invalid alone.
func withoutTable(text, added string) string {
	text = strings.TrimSuffix(text, added)
	for _, s := range slices.Backward(serverStatements(text)) {
		text = text[:s.start] + text[s.end:]
	}
	return text
}

// withNewKeys updates command and args, and keeps whatever else the user has set in the table.
func withNewKeys(p *harness.Plan, text string) string {
	lines := strings.SplitAfter(withLineEndsOf(text, serverKeys(p.Request)), "\n")
	for _, s := range slices.Backward(serverStatements(text)) {
		if i := slices.Index([]string{"command", "args"}, s.key); i >= 0 {
			p.Manifest.Added = strings.Replace(p.Manifest.Added, text[s.start:s.end], lines[i], 1)
			text = text[:s.start] + lines[i] + text[s.end:]
		}
	}
	return text
}

// statement is a header or an assignment, as whole lines.
type statement struct {
	start, end int
	// key is set for an assignment in the server's own table.
	key string
}

// serverStatements finds our table and the tables below it. Comments on lines of their own are no part of them.
func serverStatements(text string) (found []statement) {
	body := []byte(strings.TrimPrefix(text, "\ufeff"))
	skipped := len(text) - len(body)
	parser := unstable.Parser{KeepComments: true}
	parser.Reset(body)
	var table []string
	open := false // the last statement found ends where the next one starts
	for parser.NextExpression() {
		node := parser.Expression()
		at := int(node.Raw.Offset)
		var keys []string
		if node.Kind != unstable.Comment {
			for parts := node.Key(); parts.Next(); {
				keys, at = append(keys, string(parts.Node().Data)), int(parts.Node().Raw.Offset)
			}
		}
		s := statement{start: skipped + bytes.LastIndexByte(body[:at], '\n') + 1, end: len(text)}
		if open {
			found[len(found)-1].end = s.start
		}
		if node.Kind == unstable.Table || node.Kind == unstable.ArrayTable {
			table = keys
		} else if len(table) == 2 {
			s.key = strings.Join(keys, ".")
		}
		if open = node.Kind != unstable.Comment && len(table) >= 2 && table[0] == "mcp_servers" && table[1] == "spillway"; open {
			found = append(found, s)
		}
	}
	return found
}
