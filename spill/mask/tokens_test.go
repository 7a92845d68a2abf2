package mask

import (
	"encoding/base64"
	"slices"
	"strings"
)

func tokenExamples() []example {
	github := token("ghp_", 36)
	jwt := webToken(`{"alg":"HS256"}`, 20)
	return slices.Concat(
		masking("token",
			"spw_"+hidden(madeUp("abcdefghijklmnopqrstuvwxyz234567", 52)),
			github, token("ghs_", 36), token("ghr_", 76), token("github_pat_", 82), token("glpat-", 20),
			"AKIA"+hidden(madeUp(capitals, 16)), `"AccessKeyId": "ASIA`+hidden(madeUp(capitals, 16))+`",`,
			"?k="+token("AIza", 35)+"&q=1", token("ya29.", 180), token("GOCSPX-", 28),
			"xoxb-"+hidden("1234567890-1234567890-"+madeUp(base62, 24)),
			"https://hooks.slack.com/services/"+hidden("T01234567/B01234567/"+madeUp(base62, 24)),
			token("sk_live_", 24), token("rk_test_", 99), token("whsec_", 32), token("npm_", 36),
			token("sk-", 48), "sk-proj-"+hidden(madeUp(base62+"-_", 156)), "sk-ant-"+hidden("api03-"+madeUp(base62+"-_", 95)),
			token("sk-ant-", 3*lookAhead),
		),
		masking("token in context",
			"-"+github+"\n", "t="+github+".", "glued"+github, "日本"+github+"語",
			"\x1b[1;31m"+token("sk-", 48)+"\x1b[0m", `\u001b[31m`+token("sk-", 48), "\x1b(B"+token("sk-", 48),
			`"line\n`+token("sk-", 48)+`\n"`, "Bearer%20"+token("sk-", 48), `\u0022`+token("sk-", 48),
			token("\x1b[01;31m\x1b[Kghp_\x1b[m\x1b[K", 36), "ghp_ghp_"+hidden(madeUp(base62, 36)),
		),
		examplesOf("two tokens", 2, []string{github + " " + github, github + "\n" + jwt}),
		masking("JWT",
			jwt, "id="+jwt+"&x", "It is "+jwt+". Next", `\n`+jwt+`\n`,
			webToken(`{"alg":"RS256"}`, 100_000)+" end",
			webToken(`{"x5c":["`+madeUp(base62, 6000)+`"],"alg":"RS256"}`, 20),
			"eyJ"+hidden(base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"dir","enc":"A256GCM"}`))[3:]+".."+madeUp(base62, 16)+"."+madeUp(base62, 60)),
		),
		sparing("token",
			"commit "+madeUp("0123456789abcdef", 40), "sha256:"+madeUp("0123456789abcdef", 64),
			"123e4567-e89b-42d3-a456-426614174000", "sha512-"+madeUp(base62+"+/", 86)+"==",
			madeUp(base62+"+/", 200_000), madeUp(base62+"-_", 200_000),
			"/var/lib/disk-"+madeUp("0123456789abcdef", 32), "task-proj-build-all-the-release-images",
			"npm_config_registry npm_package_dependencies_typescript_eslint_parser",
			madeUp(base62, 40)+"-sk-"+madeUp(base62, 41), "ghp_short", "sk-ant-...", "xoxb-your-bot-token-goes-here", `ghp_[A-Za-z0-9]{36}`,
			"AKIA"+madeUp(capitals, 30), "class=sk-fading-circle",
			"base64,"+base64.StdEncoding.EncodeToString([]byte(`{"version":3,"sources":["a.js"]}`))+". Done",
			"monkeyJumpsOverTheFence.height", strings.Repeat("eyJ", lookAhead),
		),
	)
}
