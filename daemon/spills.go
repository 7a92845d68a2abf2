package daemon

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"spillway/spill"
	"spillway/store"
)

func (d *daemon) spill(c *call) error {
	request, err := requestFromQuery(c.request.URL.Query())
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
	spilled, err := d.runs.Capture(c.Actor, output, spill.Spec{Request: request, Started: started, Text: true, StoreOnly: denied != nil, Serial: serial})
	if err == nil {
		c.reply(http.StatusOK, spilled)
	}
	return err
}

func requestFromQuery(query url.Values) (r spill.Request, err error) {
	for name := range query {
		switch value := query.Get(name); name {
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
	if err := r.CheckOutput(); err != nil {
		return r, invalid("%v", err)
	}
	return r, store.CheckSubject(r.DataSubject())
}
