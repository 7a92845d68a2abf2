package mcp

import (
	"cmp"
	"context"
	"fmt"

	"spillway/daemon/api"
	"spillway/daemon/client"
)

type jobName struct {
	JobID string `json:"job_id" jsonschema:"the id that execute_command gave, or the word last"`
}

type jobRef struct {
	jobName
	Offset *int64 `json:"offset,omitempty" jsonschema:"an earlier reply's offset to go on from, or 0 for all output; by default only what is new"`
}

type jobFollow struct {
	jobRef
	Wait *float64 `json:"wait,omitempty" jsonschema:"seconds to wait at most; by default 50"`
}

type jobWait struct {
	jobFollow
	Until string `json:"until,omitempty" jsonschema:"a regular expression; answer once a new line matches"`
}

// jobAnswer says how long to wait for what a job makes of some input or a signal.
type jobAnswer struct {
	jobRef
	Until string   `json:"until,omitempty" jsonschema:"a regular expression; answer once a new line matches, and not when the job has gone quiet"`
	Wait  *float64 `json:"wait,omitempty" jsonschema:"seconds to wait at most; by default 5, or 30 with until"`
}

type jobSend struct {
	jobAnswer
	Text      string   `json:"text,omitempty" jsonschema:"what to type; a newline follows it"`
	NoNewline bool     `json:"no_newline,omitempty" jsonschema:"do not follow the text with a newline"`
	Keys      []string `json:"keys,omitempty" jsonschema:"keys to press in place of the newline, such as enter, ctrl-c, tab, escape or up"`
	EOF       bool     `json:"eof,omitempty" jsonschema:"then end the job's input"`
}

type jobSignal struct {
	jobAnswer
	Signal string `json:"signal" jsonschema:"a name such as INT or HUP"`
}

func (s *server) addJobTools() {
	add(s, "wait_job", reads, "Wait for a job to end, or to print a line. Gives the output not yet shown and, once it has ended, its exit code.", s.waitJob)
	add(s, "follow_job", reads, "Wait until a job prints anything new, and give that.", s.followJob)
	add(s, "send_job", doesAnything, "Type into a job that was started with tty or input, and give its answer. What is typed is not echoed.", s.sendToJob)
	add(s, "screen_job", reads, "Show what a full-screen program on a tty shows now, as text.", s.jobScreen)
	add(s, "signal_job", destroys, "Send a signal to a job, and give its answer.", s.signalJob)
	add(s, "kill_job", destroys, "Stop a job and every process that it started.", s.killJob)
	add(s, "list_jobs", reads, "List jobs with their commands and how they ended: this conversation's first, and then the newest.", s.listJobs)
}

func (s *server) jobName(in jobName) api.JobName {
	return api.JobName{ID: in.JobID, Session: s.Session, Subject: s.Subject}
}

func (s *server) jobWait(in jobRef, wait *float64, until string) api.JobWait {
	ref := api.JobRef{JobName: s.jobName(in.jobName), Offset: in.Offset, MaxOutputSize: s.outputBudget(0), SharedBudget: true}
	return api.JobWait{JobRef: ref, Wait: wait, Until: until}
}

func (s *server) waitJob(ctx context.Context, in jobWait) (string, api.Result, error) {
	return describe(s.daemon.WaitJob(ctx, s.jobWait(in.jobRef, cmp.Or(in.Wait, new(defaultWait)), in.Until)))
}

// followJob gives one piece of the output for each call, since a tool cannot stream.
func (s *server) followJob(ctx context.Context, in jobFollow) (string, api.Result, error) {
	request := s.jobWait(in.jobRef, cmp.Or(in.Wait, new(defaultWait)), "")
	request.AnyOutput = true
	return describe(s.daemon.WaitJob(ctx, request))
}

func (s *server) sendToJob(ctx context.Context, in jobSend) (string, api.Result, error) {
	request := api.JobSend{JobWait: s.jobWait(in.jobRef, in.Wait, in.Until), Text: in.Text, NoNewline: in.NoNewline, Keys: in.Keys, EOF: in.EOF}
	return describe(client.Call(ctx, s.daemon, api.SendToJob, request))
}

func (s *server) signalJob(ctx context.Context, in jobSignal) (string, api.Result, error) {
	return describe(client.Call(ctx, s.daemon, api.SignalJob, api.JobSignal{JobWait: s.jobWait(in.jobRef, in.Wait, in.Until), Signal: in.Signal}))
}

func (s *server) jobScreen(ctx context.Context, in jobName) (string, api.JobScreen, error) {
	screen, err := client.Call(ctx, s.daemon, api.GetJobScreen, s.jobName(in))
	return fmt.Sprintf("cursor: row %d, column %d\n--- screen ---\n%s", screen.Row, screen.Column, screen.Text), screen, err
}

func (s *server) killJob(ctx context.Context, in jobRef) (string, api.Result, error) {
	return describe(client.Call(ctx, s.daemon, api.KillJob, s.jobWait(in, nil, "").JobRef))
}

func (s *server) listJobs(ctx context.Context, _ struct{}) (string, api.JobList, error) {
	reply, err := client.Call(ctx, s.daemon, api.ListJobs, api.JobQuery{Subject: s.Subject, Session: s.Session})
	var lines []string
	for _, job := range reply.Jobs {
		lines = append(lines, fmt.Sprintf("%s  %s  %s  %.100q", job.ID, job.Status(), job.Cwd, job.Command))
	}
	return page(lines, "jobs"), reply, err
}
