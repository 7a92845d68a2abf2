package mask

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func namedExamples() []example {
	v, hex := hidden(madeUp(base62, 24)), hidden(madeUp("0123456789abcdef", 32))
	return slices.Concat(
		masking("named value",
			`"POSTGRES_PASSWORD=«postgres»",`, `"POSTGRES_PASSWORD=«two words&more»",`, `[\"DB_PASS=«hunter2»\"]`, "++ DEPLOY_TOKEN="+v+"\n", "+ DEPLOY_TOKEN=«abc-def-ghi»\n",
			"+ export API_KEY='"+v+"'", `declare -x MYSQL_PWD="«p@ss w0rd»"`, "SECRET_KEY_BASE="+hex, "STRIPE_KEY="+v+" make", "DB_PASSWORD=«a,b&c)d»\n",
			`"client_secret": "`+v+`",`, `{"password":"«swordfish»"}`, `{\"password\":\"«s3cr3t!»\"}`, `"password": "«a\"b1»"`, `{'access_token': '`+v+`'}`, `apiKey: "`+hex+`"`,
			`:password => "«hunter2»"`, `password = "«correct horse 9»"`, `"auth": "«dXNlcjpodW50ZXIyMDI0eHl6»"`, "\x1b[34m\"password\"\x1b[0m: \x1b[32m\"«hunter2»\"\x1b[0m",
			"Server=db;User Id=sa;Password=«Sw0rd,fish»;Encrypt=true", "Driver=x;Uid=sa;Pwd=«swordfish»;",
			"db:\n  password: «changeme»\n", "  password: «hunter2»\n", "  password: «S3cr3t&Co»\n", "token: "+v+"\n", "password = «hunter2»\n", "spring.datasource.password=«hunter2»\n",
			"level=info user=ann password=«hunter2» ok=true", "Config(user=ann, password=«hunter2», port=5)", "<password>«swordfish»</password>",
			"- name: DB_PASSWORD\n  value: «hunter2»\n", "\"name\": \"API_TOKEN\",\n  \"value\": \""+v+"\"", "client-key-data: "+hidden(madeUp(base62, 900))+"\n",
			"+ mytool --password «hunter2» --verbose", "mytool --api-key="+v, "CREATE USER app PASSWORD '«swordfish»';", "TOKEN="+hidden(madeUp(base62, 3*lookAhead))+" end",
			"POSTGRES_PASSWORD=«john.doe99»\n", "Server=db;Password=«Winter.Snow24»;", "DB_PASSWORD=«my_secret_password»\n", `"client_secret": "«SuperSecretPassword»"`,
			"SA_PASSWORD=«yourStrong(!)Password»\n", `"client_secret": "«-kX9qLmZ3pTwRvB7aa2Qe5uu8Yt1»"`, "password: «kXqLmZpTwRvB»\n", "DB_PASSWORD=«a1(Bc$2e!<DtBL[]»\n",
			`{"Name": "DB_PASSWORD", "Value": "`+v+`"}`, `"SecretString": "`+v+`"`, "DB_PASSWORD_PROD=«hunter2»\n", `"pass": "`+v+`"`, "pass: "+v+"\n",
			"machine x login ann password «hunter2»\n", "  password «hunter2»\n", "requirepass «hunter2»\n", "ENV API_TOKEN "+v+"\n", "define('DB_PASSWORD', '«swordfish»');",
			"CREATE USER a IDENTIFIED BY '«swordfish»';", "create user a with password '«swordfish»';", "Config(user=a, password=«Hunter2x11»)", "{User:a Password:«Hunter2x11»}",
			"_auth = "+v+"\n", `BASIC_AUTH = "`+v+`"`, "smtpPass: '«hunter2»'", "Pass: "+v+"\n",
			"+ curl -u admin:«hunter2» https://x\n", "++ mysql -uroot -p«hunter2» db\n",
		),
		masking("header or parameter",
			"> X-Api-Key: "+v+"\r\n", "x-goog-api-key: "+hex+"\n", "X-Api-Key: «hunter2»\n", `{"X-Auth-Token": "`+v+`"}`, "map[X-Api-Key:["+v+"] Host:[x]]", "PRIVATE-TOKEN: "+v,
			"GET /v1?api_key=«abcdef»&page=2 HTTP/1.1", "https://x/y?a=1&access_token="+v+"#top", "https://x/y?key="+hex, "https://x/b?sv=2&sig="+v, "?X-Amz-Signature="+hex,
			"< Set-Cookie: session="+v+"; Path=/; Max-Age=3600\r\n", `"set-cookie": ["id=«a3fWa»; Secure"]`, "HTTP_COOKIE=id=«a3fWa»",
		),
		masking("cookies", "> Cookie: theme=«dark»; session="+v+"; q=\"«a/b»\"\r\n> Accept: */*", `{"cookie":"a=«1f3c»;b=«2&x=3»"}`),
		sparing("named value",
			"password = getpass()", "password: string;", "  password: string\n", "token = lexer.next()\n", "self.token = token\n", "connect(password=password)", "connect(password=args.pw1)",
			"e.password=t.password,", "if password == other1 {", "password: ${DB_PASSWORD}", `"password": "{{ vault_pw }}"`, "PASSWORD=$1", "TOKEN=$(cat file)", `password = "<your password>"`,
			`password: "Enter your password"`, `passwordField: "login-form-2"`, `token_type: "Bearer"`, `token: "keyword"`, "max_tokens=4096", "MAX_TOKEN=128000", "GH_TOKEN=[secure]",
			"PWD=/home/ann", "OLDPWD=/home/ann", "PASSWORD_FILE=/run/secrets/db", "SSH_KEY=~/.ssh/id_ed25519", `cache_key: "`+madeUp(base62, 24)+`"`, `sort_key = "created_at"`,
			"--- PASS: TestToken (0.00s)", "Unexpected token: punc", "Enter password: ", "password: incorrect\n", "use_token: true\n", `"nextPageToken": "`+madeUp(base62, 24)+`"`,
			"docker login --password-stdin registry1", "?key=name", "Cookie: ${jar}", `cookie = "a=" + value`, "Cookie: none\n", "id-token: write\n",
			"Unpacking libsecret-1-0:amd64 (0.16)", "def seek(self, cookie, whence=0):", "redis://user:pass@localhost", "  'Set-Cookie: foo=bar'", "previousToken: previousToken2 } = x",
			`"next-auth": "^4.24.5"`, `"@octokit/auth-token": "~4.0"`, `"@inquirer/password": "^4.0.10"`, `"next-auth": "5.0.0-beta.25"`, "/etc/passwd:root:x:0:0:root:/root:/bin/bash\n",
			"Unpacking base-passwd:amd64 (3.6)", `"confirmPassword": "Confirmer"`, "invalid token: 2024-01-01T10:00:00Z\n", "PASS: test_login2\n", "password must have 8+\n",
			"\tPassword *uint16\n", "SECRET_KEY=settings.SECRET_KEY,", "  password: SecretStr\n", "+ docker run -p 8080:80 mongo\n", "it is identified by 'its name'",
		),
	)
}

func issuerExamples() []example {
	hex := func(n int) string { return madeUp("0123456789abcdef", n) }
	return slices.Concat(
		masking("issuer",
			"AQ."+hidden("Ab8RN6"+madeUp(base62+"-_", 44)), "hf_"+hidden(madeUp(base62[:26]+base62[36:], 34)), token("gsk_", 52), token("xai-", 80), token("pplx-", 48),
			"lsv2_"+hidden("pt_"+hex(32)+"_"+hex(10)), "ABSK"+hidden(madeUp(base62+"+/", 128)+"=="), "dckr_pat_"+hidden(madeUp(base62+"-_", 27)), token("hvs.", 24), token("hvs.", 95),
			"SG."+hidden(madeUp(base62, 22)+"."+madeUp(base62+"-_", 43)), "AGE-SECRET-KEY-1"+hidden(madeUp("QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L", 58)),
			"dop_v1_"+hidden(hex(64)), "dapi"+hidden(hex(32)), "rubygems_"+hidden(hex(48)), token("r8_", 37), token("ATATT3", 186), "abcdefghijklmn"+token(".atlasv1.", 67),
		),
		sparing("issuer", "hf_hub_download", "hf_CreateRemoteRepositoryWithPermissions", "ACCATGGCTAGCTTGACGTA", "MSG."+madeUp(base62, 70), "FAQ."+madeUp(base62, 50), "lsv2_list_all_the_projects_of_this_workspace"),
	)
}

func patternExamples() []example {
	list := []string{"LIST=# mine\r\nacme-[0-9]{6}\n\n  (?i)pin: (?P<secret>\\d+)$ \n[(\nOFFICE\nswordfish # a fish\nAB12CD34EF", "OFFICE=lisbon"}
	return []example{
		{name: "pattern", environ: list, count: 2, text: "a «acme-123456» b «acme-654321»\nacme-12345\n"},
		{name: "group", environ: list, count: 1, text: "PIN: «1234»\r\npin: 12 and more"},
		{name: "listed variable", environ: list, count: 1, text: "OFFICE=«lisbon»"},
		{name: "plain word", environ: list, count: 1, text: "a «swordfish»"},
		{name: "pasted secret", environ: list, count: 1, text: "a «AB12CD34EF»"},
		{name: "long line", environ: list, count: 2, text: madeUp("x ", lookAhead-5) + "«acme-123456»" + madeUp("x ", 3*lookAhead) + "«acme-123456»"},
	}
}

// Generators' passwords have every symbol in them, and many read as code in places.
func TestGeneratedPasswordsAreMaskedWhole(t *testing.T) {
	const tries = 1000
	random := rand.New(rand.NewPCG(1, 2))
	for _, kind := range []struct {
		alphabet     string
		size, misses int // the most misses in a thousand
	}{
		{base62 + "-_", 43, 2}, {base62, 12, 20}, {base62[26:] + "!@#$%^&*(-_=+)", 50, 20}, {base62 + "!@#$%&*()-_=+[]{}<>:?", 16, 100},
	} {
		for _, syntax := range []string{"DB_PASSWORD=%s", `"client_secret": "%s"`, "password: %s"} {
			var text strings.Builder
			for range tries {
				value := make([]byte, kind.size)
				for i := range value {
					value[i] = kind.alphabet[random.IntN(len(kind.alphabet))]
				}
				fmt.Fprintf(&text, syntax+"\n", value)
			}
			misses := tries - strings.Count(String(text.String(), Secrets{}, All), fmt.Sprintf(syntax+"\n", strings.Repeat("*", kind.size)))
			if misses > kind.misses {
				t.Errorf("%q, with %d of %d characters: %d missed", syntax, kind.size, len(kind.alphabet), misses)
			}
		}
	}
}

func TestBadLinesAreNamedAndNotQuoted(t *testing.T) {
	list, bad := ParseList("good[0-9]\nhunter2(\n\nx*\n${NAME}", nil)
	if len(list.patterns) != 1 || !slices.Equal(list.names, []string{"NAME"}) || len(bad) != 2 ||
		bad[0].Error() != "line 2 is skipped, because it is no regular expression: missing closing )" || bad[1].Error() != "line 4 is skipped, because it matches empty text" {
		t.Errorf("got %+v, %v", list, bad)
	}
}

func TestStandingScopeLeavesWhatAnAgentDebugsWith(t *testing.T) {
	for _, e := range allExamples() {
		got := String(e.input(), inEnviron(e.environ), Standing)
		switch e.name {
		case "issuer", "pattern", "listed variable":
			if got != e.want() {
				t.Errorf("%.200q became %.200q", e.input(), got)
			}
		case "JWT", "cookies", "header or parameter":
			if got != e.input() {
				t.Errorf("%.200q became %.200q", e.input(), got)
			}
		}
	}
}
