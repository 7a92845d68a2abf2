package deploy

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"spillway/integration/rig"
)

// releaseDir holds what the release build made, for all the tests of this process.
func releaseDir() string { return fmt.Sprintf("%s/spillway-release-%d", os.TempDir(), os.Getpid()) }

// release builds at the first call, and returns the package for an architecture. Only tests that run in turn call it.
func release(t *testing.T, arch string) (deb string) {
	t.Helper()
	if _, err := os.Stat(releaseDir()); err != nil {
		run(t, exec.Command(filepath.Join(rig.Root(t), "systemd/package/build"), releaseDir()))
	}
	debs, _ := filepath.Glob(releaseDir() + "/spillway_*_" + arch + ".deb")
	equal(t, "packages for "+arch, len(debs), 1)
	return debs[0]
}

func unpack(t *testing.T, arch string) (root string) {
	t.Helper()
	root = t.TempDir()
	run(t, exec.Command(rig.NeedProgram(t, "dpkg-deb"), "--extract", release(t, arch), root))
	return root
}

func head(t *testing.T, checkout string) string {
	t.Helper()
	commit, err := exec.Command("git", "-C", checkout, "rev-parse", "HEAD").Output()
	rig.Need(t, err == nil, "a git checkout")
	return string(commit[:12])
}

// wantMainJob runs a binary where nothing of the checkout is in reach.
func wantMainJob(t *testing.T, binary string) (version string) {
	t.Helper()
	b := rig.New(t)
	b = b.With("PATH=" + filepath.Dir(binary) + ":/usr/bin:/bin")
	out := b.Shell(`spillway run -c '` + flood + `; exit 3'`)
	equal(t, "the exit status", out.Status, 3)
	_, rest, _ := strings.Cut(out.Stdout, "Full output saved to: ")
	pointer, _, _ := strings.Cut(rest, "\n")
	contains(t, pointer, b.Mount()+"/local/log/")
	wantFlood(b, pointer)
	daemon, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", b.Status().PID))
	rig.Check(t, err)
	equal(t, "the daemon's binary", daemon, binary)
	return b.Shell("spillway --version").Stdout
}

func TestReleaseIsStatic(t *testing.T) {
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		packed := filepath.Join(unpack(t, arch), "usr/bin/spillway")
		run(t, exec.Command("cmp", packed, releaseDir()+"/spillway-linux-"+arch))
		equal(t, "the package's architecture", run(t, exec.Command("dpkg-deb", "--field", release(t, arch), "Architecture")), arch+"\n")
		binary, err := elf.Open(packed)
		rig.Check(t, err)
		equal(t, "the machine", binary.Machine, machine)
		equal(t, "it needs a loader", slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }), false)
		binary.Close()
	}
	sums := exec.Command("sha256sum", "--check", "SHA256SUMS")
	sums.Dir = releaseDir()
	files, err := os.ReadDir(releaseDir())
	rig.Check(t, err)
	equal(t, "the files with a checksum", strings.Count(run(t, sums), ": OK"), len(files)-1)
}

func TestPackagedBinaryDoesTheJob(t *testing.T) {
	version := wantMainJob(t, filepath.Join(unpack(t, runtime.GOARCH), "usr/bin/spillway"))
	head(t, rig.Root(t))
	// The commit may have moved on since the build.
	_, commit, _ := strings.Cut(strings.TrimSuffix(version, ")\n"), "(commit ")
	run(t, exec.Command("git", "-C", rig.Root(t), "cat-file", "-e", commit+"^{commit}"))
	contains(t, version, "spillway version v")
}

func TestGoInstallFromAClone(t *testing.T) {
	head(t, rig.Root(t))
	clone, bin := filepath.Join(t.TempDir(), "clone"), t.TempDir()
	run(t, exec.Command("git", "clone", "--quiet", "--no-tags", rig.Root(t), clone))
	run(t, exec.Command("git", "-C", clone, "tag", "v1.2.3"))
	commit := head(t, clone)
	install := exec.Command("go", "install", "./cli/spillway")
	// This is Go's default, which an empty GOFLAGS would not restore if `go env -w` has changed it.
	install.Dir, install.Env = clone, append(os.Environ(), "GOBIN="+bin, "GOFLAGS=-buildvcs=auto")
	run(t, install)
	rig.Check(t, os.RemoveAll(clone))
	equal(t, "the version", wantMainJob(t, bin+"/spillway"), "spillway version v1.2.3 (commit "+commit+")\n")
}

func TestInstallUpgradeAndRemove(t *testing.T) {
	var deb string
	if !booted() {
		rig.NeedProgram(t, "dpkg")
		deb = release(t, runtime.GOARCH)
	}
	for name, pick := range map[string]func(*machine) *unit{"system": systemUnit, "user": userUnit} {
		t.Run(name, func(t *testing.T) {
			boot(t, func() []string { return []string{deb} }, func(m *machine) {
				const install = "dpkg --install /share/*.deb"
				u := pick(m)
				m.sh(m.root, install)
				u.ctl("enable --now", "service")
				pointer := spill(u.app, u.mount)
				finish := u.startCommands()
				old := u.app.Status().PID

				m.sh(m.root, install)
				equal(t, "the old daemon lives", rig.Alive(old), false)
				finish()
				u.wantServing()
				wantFlood(u.app, pointer)

				m.sh(m.root, "dpkg --purge spillway")
				_, held := u.app.Data.Holder()
				equal(t, "a daemon runs", held, false)
				m.wantMounts()
				equal(t, "what is left", m.sh(m.root, "find /run /etc/systemd/system -name spillway.sock -o -name 'spillway@*'"), "")
				wantFlood(u.app, u.app.Data.Logs("default").Path(filepath.Base(pointer)))
			})
		})
	}
}

func TestCompletions(t *testing.T) {
	root := unpack(t, runtime.GOARCH)
	// Each prints what its shell would offer at the end of $LINE, whose last word is not empty.
	scripts := map[string]string{
		"bash": `. $SHARE/bash-completion/completions/spillway; COMP_WORDS=($LINE); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
			_spillway spillway; echo "${COMPREPLY[@]}"`,
		"zsh": `fpath=($SHARE/zsh/vendor-completions); autoload _spillway; words=(${=LINE}); CURRENT=$#words
			compadd() { print -- ${(M)${(P)2}:#$words[-1]*} }; _normal() { }; _spillway`,
		"fish": `source $SHARE/fish/vendor_completions.d/spillway.fish; complete -C $LINE | string match -- (string split ' ' -- $LINE)[-1]'*'`,
	}
	for shell, script := range scripts {
		t.Run(shell, func(t *testing.T) {
			program := rig.NeedProgram(t, shell)
			b := rig.New(t).With("SHARE="+root+"/usr/share", "PATH="+root+"/usr/bin:/usr/bin:/bin")
			for line, want := range map[string]string{
				"spillway doc":                    "doctor",
				"spillway log gr":                 "grep",
				"spillway run --timeout 5 --no-s": "--no-spill",
				"spillway run -- touch ran zzz":   "",
			} {
				typing := b.With("LINE=" + line)
				out := typing.Finish(typing.Program(program, "-c", script))
				equal(t, line, strings.TrimSpace(out.Stdout+out.Stderr), want)
			}
			equal(t, "what completing made", b.Shell("ls").Stdout, "")
		})
	}
}
