//go:build harness

package harness

import (
	"regexp"
	"testing"

	"spillway/integration/rig"
)

func TestPipeDoesNotHideAFailure(t *testing.T) {
	for _, a := range []agent{claude(), openCode()} {
		for _, shell := range []string{"bash", "zsh"} {
			t.Run(a.name+" in "+shell, func(t *testing.T) {
				s := newSession(t, a)
				s.Env = append(s.Env, "SHELL="+rig.NeedProgram(t, shell))
				s.Must("setup", s.name)
				got := s.play(s.run("sh fail.sh 2>&1 | tail -20"), func(results []string) call {
					return s.read(regexp.MustCompile(`/\S+/stage1_\w+\.txt`).FindString(results[0]))
				}, s.run("touch denied 2>&1 | tail -1"), s.run("sh -c 'exit 0' | cat; touch denied"), s.run("cat fail.sh 2>&1 | head -1"))
				s.want("the hidden failure", got[0], "later case 5000 passed\n[spillway: \"sh fail.sh\" exited 3, which the pipe hid. All 10,001 lines: ", buried)
				s.want("the read of the pointer", got[1], buried)
				if s.has("denied") {
					t.Errorf("a denied command ran: %q", got[2:4])
				}
				s.want("a quick success", got[4], "seq -f")
				s.wantNo("a quick success", got[4], "spillway")
			})
		}
	}
}
