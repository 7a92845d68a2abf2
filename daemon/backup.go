package daemon

import (
	"bufio"
	"errors"
	"net/http"
	"os"
	"strconv"
	"strings"

	"spillway/daemon/api"
	"spillway/spill/logdir"
	"spillway/store"
)

// maxMissingIDs keeps the trailer within the 4 KiB that Go's HTTP client takes.
const maxMissingIDs = 100

func (d *daemon) backup(c *call) error {
	var in api.Backup
	if err := c.decode(&in); err != nil {
		return err
	}
	var openLog func(*store.Record) (*os.File, error)
	var missing []string
	if in.Logs {
		if err := d.runs.Scan(); err != nil {
			return err
		}
		openLog = func(log *store.Record) (*os.File, error) {
			file, err := d.runs.OpenVerified(log)
			switch isDamaged := errors.Is(err, api.StoreDamaged); {
			case isDamaged && d.fleet == nil: // the status lists these; in a fleet it also lists those with one good copy
			case isDamaged || logdir.Gone(err) || errors.Is(err, store.ErrElsewhere) || errors.Is(err, store.ErrNotFound):
				missing = append(missing, logdir.ID(log.Name))
			default:
				return file, err
			}
			return nil, os.ErrNotExist // the backup goes on without it
		}
	}
	out := bufio.NewWriterSize(c.stream("application/x-tar"), 64<<10)
	if err := d.engine.Backup(c.Actor, out, openLog); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	if len(missing) > 0 {
		ids := strings.Join(missing[:min(len(missing), maxMissingIDs)], " ")
		c.writer.Header().Set(http.TrailerPrefix+api.MissingLogsTrailer, strconv.Itoa(len(missing))+" "+ids)
	}
	return nil
}
