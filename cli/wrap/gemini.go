package wrap

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"spillway/cli/setup"
	"spillway/daemon/home"
	"spillway/daemon/shim"
	"spillway/spill"
)

// What Gemini CLI shows whole by default: characters of a command's result, and lines of a file.
const (
	geminiChars = 40_000
	geminiLines = 2000 - 20 // less its own lines, and those that folding adds
)

// Gemini CLI tells the model, by these, that what lies between is not to be obeyed.
const (
	untrustedStart = "<untrusted_context>\nOutput: "
	untrustedEnd   = "\n</untrusted_context>"
)

// geminiEvent is what an AfterTool hook is told.
type geminiEvent struct {
	Tool       string `json:"tool_name"`
	Session    string `json:"session_id"`
	Cwd        string `json:"cwd"`
	Transcript string `json:"transcript_path"`
	Input      struct {
		Command string `json:"command"`
		Dir     string `json:"dir_path"`
		File    string `json:"file_path"`
	} `json:"tool_input"`
	Response struct {
		Content any `json:"llmContent"`
		Error   any `json:"error"`
	} `json:"tool_response"`
}

// gemini is the hook. If it answers nothing, the tool's result stands.
func (c Call) gemini(ctx context.Context, in io.Reader, out io.Writer) error {
	var event geminiEvent
	raw, err := io.ReadAll(in)
	if err = cmp.Or(err, json.Unmarshal(raw, &event)); err != nil {
		return err
	}
	tray, ok := trayBeside(event.Transcript)
	if !ok {
		return nil
	}
	tray.discard(event.Input.File)
	content, _ := event.Response.Content.(string)
	result, ok := parseGeminiResult(content)
	if event.Tool != setup.GeminiShell || !ok || event.Response.Error != nil {
		return nil
	}
	settings := c.Harness.Settings(event.Cwd)
	shown := settings.Size(geminiChars, "tools", "truncateToolOutputThreshold")
	if limit, set := settings.Get("tools", "truncateToolOutputThreshold").(float64); set && limit <= 0 {
		shown = len(content) // no limit
	}
	whole := len(utf16.Encode([]rune(content))) <= shown
	if whole && (result.exitCode == 0 || len(result.output) <= spill.DefaultBudget) || !canRead(settings) {
		return nil
	}
	path, err := tray.put(raw, func() (string, error) {
		preview, err := c.geminiPreview(ctx, event, result, shown, tray.logs(event.Session))
		return untrustedStart + strings.TrimSuffix(preview, "\n") + result.trailer + untrustedEnd, err
	})
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(map[string]any{"hookSpecificOutput": map[string]any{
		"hookEventName":       "AfterTool",
		"tailToolCallRequest": map[string]any{"name": setup.GeminiRead, "args": map[string]string{"file_path": path}},
	}})
}

// geminiPreview saves the output in dir, and fails if it went anywhere else, where the pointer would not open.
func (c Call) geminiPreview(ctx context.Context, event geminiEvent, result geminiResult, shown int, dir string) (string, error) {
	t, subject, err := c.Target()
	if err != nil {
		return "", err
	}
	t.Revive(ctx)
	for _, cwd := range []string{event.Cwd, event.Input.Dir} {
		_ = os.Chdir(cwd) // only the list of logs shows it
	}
	spilled, err := shim.Capture(strings.NewReader(result.output+"\n"), spill.Output{
		Budget: budget(shown), MaxLines: geminiLines, Subject: subject, Dir: dir,
		Of: spill.Finished{Command: event.Input.Command, ExitCode: &result.exitCode},
	}, t)
	if err == nil && filepath.Dir(spilled.Artifact) != home.Resolve(dir) {
		err = errors.New("cannot save it in " + dir)
	}
	return spilled.Preview, err
}

// canRead reports whether the settings leave Gemini CLI the tool that delivers a preview.
func canRead(settings setup.Settings) bool {
	isRead := func(tool any) bool { return tool == setup.GeminiRead || tool == "ReadFileTool" || tool == "ReadFile" }
	for _, layer := range settings {
		if excluded, _ := layer.Get("tools", "exclude").([]any); slices.ContainsFunc(excluded, isRead) {
			return false
		}
	}
	only, limited := settings.Get("tools", "core").([]any)
	return !limited || slices.ContainsFunc(only, isRead)
}

// geminiResult is the result of a command that ran to its end.
type geminiResult struct {
	output string
	// trailer is Gemini CLI's own lines after the output.
	trailer  string
	exitCode int
}

func parseGeminiResult(content string) (r geminiResult, ok bool) {
	body, starts := strings.CutPrefix(content, untrustedStart)
	body, ends := strings.CutSuffix(body, untrustedEnd)
	if !starts || !ends {
		return r, false
	}
	const longestTrailer = 4096
	trailer := regexp.MustCompile(`(?:\nExit Code: (-?\d+))?(?:\nSignal: (\w+))?(?:\nBackground PIDs: [\d, ]+)?\nProcess Group PGID: \d+$`)
	match := trailer.FindStringSubmatch(body[max(0, len(body)-longestTrailer):])
	if match == nil {
		return r, false
	}
	r = geminiResult{output: strings.TrimSuffix(body, match[0]), trailer: match[0]}
	if r.exitCode, _ = strconv.Atoi(match[1]); r.exitCode == 0 && match[2] != "" {
		signal, _ := strconv.Atoi(match[2])
		r.exitCode = -max(1, signal)
	}
	return r, true
}
