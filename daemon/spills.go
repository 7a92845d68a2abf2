package daemon

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"spillway/daemon/api"
	"spillway/spill"
	"spillway/store"
)

func (d *daemon) spill(c *call) error {
	query, err := parseSpillQuery(c.request.URL.Query())
	if err != nil {
		return err
	}
	request, err := spillRequest(query)
	if err != nil {
		return err
	}
	denied := c.needExec()
	if request.SpillDir != "" && denied != nil {
		return denied
	}
	if request.SpillDir != "" && !strings.HasPrefix(request.SpillDir, "~/") {
		if request.SpillDir, err = c.absolute(request.SpillDir); err != nil {
			return err
		}
	}
	started := time.Now()
	output, err := d.reserveForOutput(c, request.Budget())
	if err != nil {
		return err
	}
	leave, serial := d.gate.enterSpill()
	defer leave()
	spec := spill.Spec{Request: request, Label: query.Name, Started: started, Text: true, StoreOnly: denied != nil, Serial: serial}
	spilled, err := d.runs.Capture(c.Actor, output, spec, query.ExitCode)
	if err == nil {
		c.reply(http.StatusOK, spilled)
	}
	return err
}

func parseSpillQuery(query url.Values) (r api.SpillQuery, err error) {
	for name := range query {
		switch value := query.Get(name); name {
		case "name":
			r.Name = value
		case "exit_code":
			r.ExitCode = new(0)
			*r.ExitCode, err = strconv.Atoi(value)
		case "max_output_size":
			r.MaxOutputSize, err = strconv.Atoi(value)
		case "spill":
			r.Spill = new(false)
			*r.Spill, err = strconv.ParseBool(value)
		case "redact":
			r.Redact = new(false)
			*r.Redact, err = strconv.ParseBool(value)
		case "spill_dir":
			r.SpillDir = value
		case "data_subject_id":
			r.Subject = value
		case "session":
			r.Session = value
		default:
			return r, invalid("unknown parameter %q", name)
		}
		if err != nil {
			return r, invalid("%s cannot be %q", name, query.Get(name))
		}
	}
	return r, nil
}

func spillRequest(q api.SpillQuery) (spill.Request, error) {
	r := spill.Request{MaxOutputSize: q.MaxOutputSize, Spill: q.Spill, SpillDir: q.SpillDir, Redact: q.Redact, Subject: q.Subject, Session: q.Session}
	if err := errors.Join(r.CheckOutput(), spill.CheckExitCode(q.ExitCode)); err != nil {
		return r, invalid("%v", err)
	}
	return r, store.CheckSubject(r.DataSubject())
}
