package mask

import (
	"strings"
	"testing"
)

func TestCommandLines(t *testing.T) {
	for _, text := range []string{
		"PGPASSWORD=«@» psql", "cd x && export API_TOKEN='«@»'; go", `env A=1 GITHUB_TOKEN="«@»" gh`, "sh -c 'DB_PASS=«@» make'", "docker run -e DB_PASS=«@» app",
		"curl -u ann:«@» https://x", "curl -sSu 'ann:«@»' x", "curl --user=ann:«@» x", "curl -uann:«@» x", "mysql -uroot -p«@» db", "docker exec db mysql -p'«@»'",
		"tool --password «@»", "tool --api-key «@» run", "login --api-key=«@»", `curl -H "X-Api-Key: «@»" x`, `curl --header 'Authorization: Bearer «@»' x`,
		"sshpass -p «@» ssh -p 2222 host", "docker login -u ann -p «@»", "redis-cli -a «@» ping", `ssh host "curl -u ann:«@» x"`, "curl \\\n  -u ann:«@» \\\n  x",
		`curl -u "$U:«@»" x`, "curl --oauth2-bearer «@» x", "openssl rsa -passin pass:«@»", "kubectl exec db -- mysql -p«@»", "cat <<E | mysql -p«@»\nselect 1\nE",
		"make VERSION=@", "API_TOKEN=${@} make", "API_TOKEN=$(cat @) make", "docker run -u 1000:@ app", "mkdir -p@", "mysql -p @", `curl -H "Accept: @" x`,
		"docker login --password-stdin @", "tool --token-file @", `curl -u "ann:${@}" x`, "aws s3api get-object --key reports/@.csv", "curl x; sort -u a:@",
	} {
		const secret = "Zq8vN3x!p0"
		e := example{text: strings.ReplaceAll(text, "@", secret)}
		if !strings.Contains(text, "«") {
			e.text = strings.ReplaceAll(text, "@", "Zq8vNxLpT")
		}
		secrets := Find(nil, e.input(), List{})
		if got := Command(e.input(), secrets); got != e.want() {
			t.Errorf("%s became %s", e.input(), got)
		}
		if repeated := String(secret+" Zq8vNxLpT", secrets, Standing); strings.Contains(repeated, "*") != strings.Contains(text, "«") {
			t.Errorf("after %s, the output is %s", e.input(), repeated)
		}
	}
}

func TestOrdinaryArgumentsAreNoPasswords(t *testing.T) {
	for _, line := range []string{
		"mkdir src/login -p src/components", "git log --grep login -p README.md", "docker run --name mongo -p 27017:27017 mongo:7", "docker run -h mongo -p 27017:27017 mongo:7",
		"grep -Hn -- --token README.md", "rg -e --token README.md", "find src/login -print", `git commit -m "Add --token command-line flag"`,
		"docker build --secret id=npmrc,src=.npmrc", "gcloud run deploy --secret=billing-database", "cat >s.py <<'E'\nTOKEN_RE=re.compile\nE\ncat s.py",
	} {
		words := strings.NewReplacer(" ", "\n", "=", "\n").Replace(line)
		if got := String(words, Find(nil, line, List{}), All); got != words {
			t.Errorf("after %q, its words print as %q", line, got)
		}
	}
}

// A short or ordinary password would hit ordinary output, so it is masked only where it is given.
func TestOrdinaryPasswordIsMaskedInTheLineAlone(t *testing.T) {
	for _, text := range []string{"mysql -u root -p«root»", "curl -u admin:«admin» x/admin", "PGPASSWORD=«postgres» psql -U postgres", `tool --password «a\ b\&c»`} {
		e := example{text: text}
		secrets := Find(nil, e.input(), List{})
		if got, output := Command(e.input(), secrets), String("root admin postgres", secrets, All); got != e.want() || strings.Contains(output, "*") {
			t.Errorf("%s became %s, and the output %s", e.input(), got, output)
		}
	}
}

func TestWhatIsSentToAJobIsMaskedInTheLine(t *testing.T) {
	for _, text := range []string{
		"spillway job send last «hunter»", "cd x && /bin/spillway job send --until '>>>' abcd1234 «'a b'» --key enter; ls", "sh -c «'spillway job send last y'»",
		"«echo» «hunter» | spillway job send last -", "spillway job send last --key «y»", "spillway job wait last", "git send job mail",
		"«P=hunter»; spillway job send last «$P»",
	} {
		if e := (example{text: text}); Command(e.input(), Secrets{}) != e.want() {
			t.Errorf("%s became %s", e.input(), Command(e.input(), Secrets{}))
		}
	}
}

func TestTextThatOnlyLooksLikeAnAssignmentIsNotStanding(t *testing.T) {
	const secret = "Zq8vN3xLp0Tt"
	for _, line := range []string{"echo DB_PASSWORD=" + secret, "cat >x <<E\ncurl -u a:" + secret + "\nE", "curl -b sid=" + secret} {
		secrets := Find(nil, line, List{})
		if String(secret, secrets, Standing) != secret || String(secret, secrets, All) == secret || strings.Contains(Command(line, secrets), secret) {
			t.Errorf("after %q it must be masked in saved output and the record, and only there", line)
		}
	}
}
