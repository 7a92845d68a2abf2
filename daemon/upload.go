package daemon

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"spillway/daemon/api"
	"spillway/spill/logdir"
	"spillway/store"
)

// maxUploadedText keeps a side record readable however its text is escaped. A log without one would escape the limits.
const maxUploadedText = 8 << 10

// upload stores a log that a guest's supervisor wrote and masked.
func (d *daemon) upload(c *call) error {
	var record logdir.Record
	text, err := base64.StdEncoding.DecodeString(c.request.Header.Get(api.RecordHeader))
	if err != nil || json.Unmarshal(text, &record) != nil || record.End == nil {
		return invalid("%s must describe a finished log", api.RecordHeader)
	}
	if len(record.Command)+len(record.Cwd) > maxUploadedText {
		return invalid("the command and cwd in %s may hold %d bytes together", api.RecordHeader, maxUploadedText)
	}
	name := c.request.URL.Query().Get("name")
	if !logdir.IsName(name) {
		return invalid("name is not that of a log")
	}
	if err := store.CheckSubject(record.Subject); err != nil {
		return err
	}
	host, end := spillHost{d, c.Actor}, *record.End
	record.End, record.Dir = nil, ""
	if record.Started.IsZero() {
		record.Started = time.Now()
	}
	log, err := d.Home.Logs(c.Project).Create(name, record, host.Limits(), io.Discard)
	if errors.Is(err, os.ErrExist) {
		return refuse(api.Conflict, "a log has this name already")
	} else if err != nil {
		return err
	}
	_, err = io.Copy(log, c.output())
	log.Close(end)
	if err != nil {
		return errors.Join(cutOff(err), log.Dir.Remove(name, false))
	}
	r, err := d.logs.adopt(c.Actor, log.Home, name)
	if err != nil {
		return err
	}
	c.reply(http.StatusOK, d.log(r))
	return nil
}
