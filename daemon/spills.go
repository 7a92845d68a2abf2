package daemon

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"spillway/daemon/api"
	"spillway/spill"
	"spillway/spill/logdir"
	"spillway/store"
)

func (d *daemon) spill(c *call) error {
	out, err := outputFromQuery(c.request.URL.RawQuery)
	if err != nil {
		return err
	}
	if denied := c.needExec(); denied == nil {
		out.Dir = cmp.Or(out.Dir, os.Getenv(spill.DirVariable))
	} else if out.Dir != "" {
		return denied
	}
	if out.Dir != "" && !strings.HasPrefix(out.Dir, "~/") {
		if out.Dir, err = c.absolute(out.Dir); err != nil {
			return err
		}
	}
	spilled, err := spill.Capture(c.output(), out, "", spillHost{d, c.Actor})
	if err != nil {
		return cutOff(err)
	}
	c.reply(http.StatusOK, spilled)
	return nil
}

func cutOff(err error) error {
	if errors.Is(err, api.Unauthenticated) {
		return err
	}
	return invalid("the body was cut off, or silent for %v", silenceTimeout)
}

func outputFromQuery(raw string) (spill.Output, error) {
	out := spill.Output{Subject: api.DefaultSubject, Text: true}
	query, err := url.ParseQuery(raw)
	if err != nil {
		return out, invalid("the query is malformed: %v", err)
	}
	turnsOff := func(value string) (off bool, err error) {
		on, err := strconv.ParseBool(value)
		return !on, err
	}
	for name := range query {
		switch value := query.Get(name); name {
		case "max_output_size":
			out.Budget, err = strconv.Atoi(value)
		case "spill":
			out.NoSpill, err = turnsOff(value)
		case "redact":
			out.NoRedact, err = turnsOff(value)
		case "spill_dir":
			out.Dir = value
		case "data_subject_id":
			out.Subject = cmp.Or(value, out.Subject)
		default:
			return out, invalid("unknown parameter %q", name)
		}
		if err != nil {
			return out, invalid("%s cannot be %q", name, query.Get(name))
		}
	}
	if err := out.Check(); err != nil {
		return out, invalid("%v", err)
	}
	return out, store.CheckSubject(out.Subject)
}

// spillHost lets the daemon write a log itself, as a supervisor would.
type spillHost struct {
	*daemon
	by store.Actor
}

func (h spillHost) Folders(yield func(logdir.Folder) bool) { yield(h.Home.Logs(h.by.Project)) }

func (h spillHost) Limits() logdir.Limits {
	p, _ := h.store.Project(h.by.Project) // the request was admitted, and projects are never removed
	return h.logs.limits(p.Project)
}

func (h spillHost) Announce(log *logdir.Writer, _ spill.Stage) (pointer string, stray error) {
	if r, err := h.logs.adopt(h.by, log.Home, log.Name); err == nil {
		return h.logPath(r), nil
	}
	if _, err := log.Dir.Stat(log.Name); err == nil {
		pointer = log.Dir.Path(log.Name)
	}
	return pointer, nil
}
