package setup

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

const (
	codexHeader = "[mcp_servers.spillway]"
	// codexMark tells our table from one of the same name that the user wrote.
	codexMark = " # from `spillway setup codex`"
)

// codexKeys are the lines of our table. Codex passes a server few variables, and the socket's place depends on this one.
func (r Request) codexKeys() string {
	args := []string{`"mcp"`}
	for _, flag := range r.Flags {
		args = append(args, tomlString(flag))
	}
	return fmt.Sprintf("command = %s\nargs = [%s]\nenv_vars = [\"XDG_RUNTIME_DIR\"]\n", tomlString(r.Binary), strings.Join(args, ", "))
}

// tomlString is for text that Request.check has passed, which has no control characters.
func tomlString(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

func (r Request) codexTable() string { return codexHeader + codexMark + "\n" + r.codexKeys() }

// editTOML adds, updates or removes our table, and checks that the rest means what it did.
func (p *Plan) editTOML() error {
	text := string(p.file.text)
	rest, server, err := splitServer(text)
	if err != nil {
		return err
	}
	_, wanted, _ := splitServer(p.codexTable())
	ours := server != nil && (p.recorded || strings.Contains(text, codexMark))
	switch {
	case p.Remove && ours:
		text = p.withoutTable(text)
	case p.Remove, server != nil && sameServer(server, wanted):
		return nil
	case server != nil && !ours:
		return errors.New("it has a server named spillway already")
	case ours:
		text = p.withNewKeys(text)
	default:
		p.record.Added = inStyleOf(text, separator(text)+p.codexTable())
		text += p.record.Added
	}
	restNow, server, err := splitServer(text)
	// Printed values compare where NaN would not.
	if err != nil || fmt.Sprint(restNow) != fmt.Sprint(rest) || p.Remove != (server == nil) {
		return errors.New("its mcp_servers are written in a form that cannot be edited safely")
	}
	if p.Remove {
		p.Lines = []string{"- " + codexHeader + ", with all that is set in it"}
	} else {
		for line := range strings.Lines(p.codexTable()) {
			p.Lines = append(p.Lines, "+ "+strings.TrimSpace(line))
		}
	}
	p.text = []byte(text)
	return nil
}

func sameServer(a, b map[string]any) bool {
	return reflect.DeepEqual(a["command"], b["command"]) && reflect.DeepEqual(a["args"], b["args"])
}

// splitServer decodes settings, and takes our server out of them.
func splitServer(text string) (rest, server map[string]any, err error) {
	if err := toml.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &rest); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := at.Position()
			return nil, nil, fmt.Errorf("line %d, column %d: %w", line, column, err)
		}
		return nil, nil, err
	}
	if servers, ok := rest["mcp_servers"].(map[string]any); ok {
		server, _ = servers["spillway"].(map[string]any)
		if delete(servers, "spillway"); len(servers) == 0 {
			delete(rest, "mcp_servers")
		}
	}
	return rest, server, nil
}

func separator(text string) string {
	switch {
	case text == "":
		return ""
	case strings.HasSuffix(text, "\n"):
		return "\n"
	}
	return "\n\n"
}

func inStyleOf(text, lines string) string {
	if strings.Contains(text, "\r\n") {
		return strings.ReplaceAll(lines, "\n", "\r\n")
	}
	return lines
}

// withoutTable also removes what Codex has since put in the table, such as approvals, which cannot stand without it.
func (p *Plan) withoutTable(text string) string {
	if rest, found := strings.CutSuffix(text, p.record.Added); found && p.record.Added != "" {
		text = rest
	}
	for _, s := range slices.Backward(serverStatements(text)) {
		text = text[:s.start] + text[s.end:]
	}
	return text
}

// withNewKeys keeps whatever else the user has set in the table.
func (p *Plan) withNewKeys(text string) string {
	lines := strings.SplitAfter(inStyleOf(text, p.codexKeys()), "\n")
	for _, s := range slices.Backward(serverStatements(text)) {
		if i := slices.Index([]string{"command", "args"}, s.key); i >= 0 {
			p.record.Added = strings.Replace(p.record.Added, text[s.start:s.end], lines[i], 1)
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
