package mcp

import (
	"cmp"
	"context"
	"fmt"

	"spillway/daemon/api"
	"spillway/daemon/client"
)

type logRead struct {
	Log           string `json:"log" jsonschema:"a log's path or id, or the word last"`
	Lines         string `json:"lines,omitempty" jsonschema:"a range of lines from 1, such as 400-450 or 400-"`
	Bytes         string `json:"bytes,omitempty" jsonschema:"a range of bytes from 0, for a giant line"`
	Tail          *int64 `json:"tail,omitempty" jsonschema:"a number of last lines, in place of a range"`
	MaxOutputSize int    `json:"max_output_size,omitempty" jsonschema:"bytes to show; by default 10000"`
}

type logGrep struct {
	Pattern    string `json:"pattern" jsonschema:"a regular expression, in RE2 syntax"`
	Log        string `json:"log,omitempty" jsonschema:"a log's path or id, or the word last; by default every log"`
	Context    int    `json:"context,omitempty" jsonschema:"lines to show around each match"`
	IgnoreCase bool   `json:"ignore_case,omitempty"`
	Invert     bool   `json:"invert,omitempty" jsonschema:"select the lines that do not match"`
	Count      bool   `json:"count,omitempty" jsonschema:"give the number of selected lines, and not the lines"`
	MaxMatches int    `json:"max_matches,omitempty" jsonschema:"by default 100"`
	From       string `json:"from,omitempty" jsonschema:"where to go on, as ID:LINE from the last answer"`
}

type logQuery struct {
	Failed bool `json:"failed,omitempty" jsonschema:"only commands that failed"`
}

type logList struct {
	Logs []api.Log `json:"logs"`
	More bool      `json:"more" jsonschema:"there are older logs than these"`
}

func (s *server) addLogTools() {
	add(s, "read_log", reads,
		"Read part of a saved log, such as the lines that a preview marked as omitted. If the range does not fit, the answer ends with the range to ask for next.",
		s.readLog)
	add(s, "grep_log", reads, "Search saved logs, ignoring colour codes. Gives numbered lines, and a window on a giant line.", s.grepLog)
	add(s, "list_logs", reads, "List saved logs, newest first, with their commands and how they ended.", s.listLogs)
}

func (s *server) logRef(log string) api.LogRef {
	if log == "" || log == api.LastLog {
		return api.LogRef{Log: log, Subject: s.Subject, Session: s.Session}
	}
	return api.LogRef{Log: log}
}

func (s *server) readLog(ctx context.Context, in logRead) (string, api.ReadReply, error) {
	reply, err := client.Call(ctx, s.daemon, api.ReadLog, api.Read{
		LogRef: s.logRef(in.Log), Span: api.Span{Lines: in.Lines, Bytes: in.Bytes}, Tail: in.Tail, MaxOutputSize: cmp.Or(in.MaxOutputSize, s.Budget),
	})
	return withNotice(reply.Notice, reply.Text), reply, err
}

func (s *server) grepLog(ctx context.Context, in logGrep) (string, api.GrepReply, error) {
	reply, err := client.Call(ctx, s.daemon, api.GrepLogs, api.Grep{
		LogRef: s.logRef(in.Log), Pattern: in.Pattern, Context: in.Context, IgnoreCase: in.IgnoreCase, MaxMatches: in.MaxMatches, From: in.From,
		Invert: in.Invert, Count: in.Count, MaxOutputSize: s.Budget,
	})
	return withNotice(reply.Notice, cmp.Or(reply.Text, "no matches")), reply, err
}

func withNotice(notice, text string) string {
	if notice == "" {
		return text
	}
	return notice + "\n" + text
}

func (s *server) listLogs(ctx context.Context, in logQuery) (string, logList, error) {
	reply, err := client.Call(ctx, s.daemon, api.ListLogs, api.LogQuery{Subject: s.Subject, Failed: in.Failed})
	var lines []string
	for _, log := range reply.Logs {
		lines = append(lines, fmt.Sprintf("%s  %s  %d bytes  %s  %.100q", log.ID, log.Outcome(), log.Bytes, log.Cwd, log.Command))
	}
	return page(lines, "logs"), logList{Logs: reply.Logs, More: reply.Next != nil}, err
}
