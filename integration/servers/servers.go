// Package servers starts real PostgreSQL, PgBouncer and S3 servers for tests, in temp folders and on loopback.
package servers

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"
)

// nobody runs the servers that refuse to be root.
const nobody = 65534

// errMissing marks a server's program that is not installed.
var errMissing = errors.New("needs")

// must skips a test whose server is not installed, or fails it in CI, where nothing may be skipped.
func must(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, errMissing) && os.Getenv("CI") != "true" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
}

// skipIfShort leaves the servers out of a quick run of the tests.
func skipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the tests that start servers")
	}
}

// find looks on the PATH, and then where Debian puts a program.
func find(program, from, elsewhere string) (string, error) {
	if path, err := exec.LookPath(program); err == nil {
		return path, nil
	}
	if found, _ := filepath.Glob(filepath.Join(elsewhere, program)); elsewhere != "" && len(found) > 0 {
		return found[len(found)-1], nil
	}
	return "", fmt.Errorf("%w %s, from %s", errMissing, program, from)
}

// folder is a server's own.
type folder string

func newFolder() (folder, error) {
	dir, err := os.MkdirTemp("", "sw-server-")
	if err == nil && os.Geteuid() == 0 {
		err = os.Chown(dir, nobody, nobody)
	}
	return folder(dir), err
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) write(name, text string) error {
	err := os.WriteFile(f.path(name), []byte(text), 0o600)
	if err == nil && os.Geteuid() == 0 {
		err = os.Chown(f.path(name), nobody, nobody)
	}
	return err
}

// command runs in the folder with an empty environment, as an ordinary user.
func (f folder) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = string(f), []string{"HOME=" + string(f), "PATH=/usr/bin:/bin"}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// spawn starts a server that stays in the foreground, and waits until it is ready.
func (f folder) spawn(cmd *exec.Cmd, ready func() error) error {
	log, err := os.OpenFile(f.path("log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if err := ready(); err == nil {
			return nil
		} else if time.Now().After(deadline) {
			kill(cmd)
			text, _ := os.ReadFile(log.Name())
			return fmt.Errorf("%s is not ready: %w\n%s", cmd.Path, err, text[max(0, len(text)-3000):])
		}
	}
}

func kill(cmd *exec.Cmd) {
	if cmd != nil && cmd.Process != nil && cmd.ProcessState == nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}

// freePort picks from below the range that the kernel gives to clients, so that no client has it while its server restarts.
func freePort() int {
	for {
		port := 10_000 + rand.IntN(22_000)
		if listener, err := net.Listen("tcp", loopback(port)); err == nil {
			listener.Close()
			return port
		}
	}
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// shared holds the servers that a package's tests have in common.
var shared struct {
	postgres once[*Postgres]
	s3       once[*S3]
}

type once[T interface{ remove() }] struct {
	sync.Once
	server  T
	err     error
	started bool
}

func (o *once[T]) start(start func() (T, error)) {
	o.Do(func() {
		o.server, o.err = start()
		o.started = o.err == nil
	})
}

func (o *once[T]) get(t testing.TB, start func() (T, error)) T {
	t.Helper()
	skipIfShort(t)
	o.start(start)
	must(t, o.err)
	return o.server
}

func (o *once[T]) remove() {
	if o.Do(func() {}); o.started { // which waits for a start that is under way
		o.server.remove()
	}
}

// StopShared is for the end of TestMain.
func StopShared() {
	shared.postgres.remove()
	shared.s3.remove()
}
