package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/daemon/launch"
	"spillway/daemon/supervisor"
	"spillway/spill"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:   "doctor",
		Usage:  "prove the chain from data directory to pointer, check each harness that is set up, and say how to mend what fails",
		Flags:  []cli.Flag{jsonFlag()},
		Action: doctor,
	}
}

// A warning is something that Spillway works without.
const (
	passed = "ok"
	warned = "warn"
	failed = "FAIL"
)

type finding struct {
	Check  string `json:"check"`
	Result string `json:"result"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

func doctor(c *cli.Context) error {
	t, err := target(c)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.Context, 4*launch.Patience)
	defer cancel()
	daemon := t.Client()
	findings := []finding{checkDataDir(t)}
	s, err := client.Call(ctx, daemon, api.GetStatus, api.Empty{})
	findings = append(findings, checkSocketAndToken(s, err)...)
	if err == nil {
		findings = append(findings, checkVersion(t, s), checkStore(s), checkLogs(s), checkMount(s), checkPassthrough(s), checkDisk(s))
		findings = append(findings, checkFleet(t, s.Fleet)...)
	}
	findings = append(findings, checkSpill(ctx, t, daemon, s))
	findings = append(findings, checkSetups(c.Context, t.Home, s.Mount)...)

	if c.Bool("json") {
		err = printJSON(map[string]any{"checks": findings})
	} else {
		err = printFindings(findings)
	}
	if err == nil && slices.ContainsFunc(findings, func(f finding) bool { return f.Result == failed }) {
		return status(1)
	}
	return err
}

func printFindings(findings []finding) error {
	var rows [][]string
	for _, f := range findings {
		if rows = append(rows, []string{f.Result, f.Check, f.Detail}); f.Fix != "" {
			rows = append(rows, []string{"", "", "fix: " + f.Fix})
		}
	}
	return printRows(rows)
}

func checkDataDir(t launch.Target) finding {
	const check = "data directory"
	if t.Guest() {
		return finding{check, passed, "not needed: this token is not the owner's", ""}
	}
	err := t.Home.Make()
	if err == nil {
		err = unix.Access(string(t.Home), unix.R_OK|unix.W_OK|unix.X_OK)
	}
	if err != nil {
		return finding{check, failed, fmt.Sprintf("%s: %v", t.Home, err), "make it a writable folder of this user, or set SPILLWAY_DATA_DIR"}
	}
	return finding{check, passed, string(t.Home), ""}
}

func checkSocketAndToken(s api.Status, err error) []finding {
	_, refused := errors.AsType[*api.Error](err)
	obstacle, hasFix := errors.AsType[*launch.ObstacleError](err)
	switch {
	case hasFix:
		return []finding{{"socket", failed, obstacle.Problem, obstacle.Fix}}
	case err == nil:
		return []finding{
			{"socket", passed, fmt.Sprintf("%s, pid %d", s.Socket, s.PID), ""},
			{"token", passed, "accepted for project " + s.Project.Name, ""},
		}
	case errors.Is(err, api.Unavailable):
		return []finding{{"socket", failed, err.Error(), "try again; in a fleet, only the owner's token works without the database"}}
	case refused || errors.Is(err, client.ErrNoToken):
		return []finding{
			{"socket", passed, "the daemon answers", ""},
			{"token", failed, err.Error(), "check SPILLWAY_TOKEN, --token-file and --project; the owner gets a new token by deleting owner.token and restarting"},
		}
	case errors.Is(err, os.ErrPermission) && errors.As(err, new(*net.OpError)):
		return []finding{{"socket", failed, err.Error(), "join the group that the daemon's --group names"}}
	}
	return []finding{{"socket", failed, err.Error(), "if that names no remedy, run `spillway stop`, then `spillway serve` to watch it start"}}
}

func checkVersion(t launch.Target, s api.Status) finding {
	if s.Version == version() {
		return finding{"version", passed, s.Version, ""}
	}
	fix := "run `spillway stop`, and the next command starts the installed one"
	if t.Guest() {
		fix = "upgrade whichever is older"
	} else if unit, found := t.Unit(); found {
		fix = "run `" + unit.Systemctl("restart", "service") + "`"
	}
	return finding{"version", warned, fmt.Sprintf("the daemon is version %s, and this program is %s", s.Version, version()), fix}
}

func checkStore(s api.Status) finding {
	if len(s.Damage) > 0 {
		return finding{"store", failed, strings.Join(s.Damage, "; "), "stop the daemon and `spillway restore --replace` a backup; an erasure in the project drops damaged records"}
	}
	return finding{"store", passed, "no damage found", ""}
}

func checkLogs(s api.Status) finding {
	if lines := damagedLogLines(s, screenful); len(lines) > 0 {
		fix := "`spillway log read ID` says where the rest of one lies, and `spillway log delete ID` removes it"
		if s.Fleet != nil {
			fix += " from the whole fleet; first see whether it reads, since its host and the bucket each have a copy"
		}
		return finding{"logs", failed, strings.Join(lines, "; "), fix}
	}
	return finding{"logs", passed, "no damage found", ""}
}

func checkMount(s api.Status) finding {
	if s.Mount == "" {
		return finding{"FUSE", warned, "no mount, so pointers are plain files: " + s.MountError,
			"install fuse3, let this user open /dev/fuse (mode 0666), and restart the daemon with a mount"}
	}
	// A listing needs a fleet's database, which has a check of its own.
	if _, err := os.ReadDir(s.Mount); err != nil && (s.Fleet == nil || s.Fleet.DatabaseError == "") {
		return finding{"FUSE", failed, err.Error(), "give this process the mount (a container needs shared propagation), and the daemon's --group"}
	}
	return finding{"FUSE", passed, s.Mount, ""}
}

func checkPassthrough(s api.Status) finding {
	if !s.Passthrough {
		return finding{"passthrough", warned, "off, which only slows the first read of a large log", "it takes a mount, Linux 6.9 and CAP_SYS_ADMIN"}
	}
	return finding{"passthrough", passed, "logs are read at the disk's speed", ""}
}

func checkDisk(s api.Status) finding {
	detail := fmt.Sprintf("%s free, floor %s", bytesText(s.FreeBytes), bytesText(s.MinFree))
	if s.FreeBytes <= s.MinFree {
		return finding{"free disk", failed, detail, "free some space, lower `spillway log limits`, or lower --min-free"}
	}
	return finding{"free disk", passed, detail, ""}
}

// checkSpill saves a log as any command would, reads it back through its pointer, and deletes it.
func checkSpill(ctx context.Context, t launch.Target, daemon *client.Client, s api.Status) finding {
	const fix = "mend the failures above first"
	if s.Fleet != nil && s.Fleet.DatabaseError != "" {
		return finding{"spill", warned, "not tried, since its log could not be deleted without the database", fix}
	}
	output := bytes.Repeat([]byte("spillway doctor\n"), spill.DefaultBudget)
	spilled, err := supervisor.Capture(ctx, supervisor.Task{Target: t}, bytes.NewReader(output), nil)
	if err == nil && spilled.Artifact == "" {
		err = errors.New("the output was not saved")
	}
	if err != nil {
		return finding{"spill", failed, err.Error(), fix}
	}
	saved, err := os.ReadFile(spilled.Artifact)
	if s.PID != 0 {
		_, _ = client.Call(ctx, daemon, api.DeleteLog, api.LogRef{Log: spilled.Artifact})
	}
	_ = os.Remove(spilled.Artifact) // in case it is a plain file that no daemon has removed
	switch {
	case err != nil || !bytes.Equal(saved, output):
		return finding{"spill", failed, spilled.Artifact + " does not read back as it was written", fix}
	case s.Mount != "" && !strings.HasPrefix(spilled.Artifact, s.Mount):
		return finding{"spill", warned, "the pointer opens, but is not in the mount: " + spilled.Artifact, "unset " + spill.DirVariable + ", and use a token that may write"}
	}
	return finding{"spill", passed, "a pointer opened and read back whole", ""}
}
