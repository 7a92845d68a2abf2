package mask

import (
	"strings"
)

func environExamples() []example {
	var list []example
	add := func(variable string, count int, texts ...string) {
		name, _, _ := strings.Cut(variable, "=")
		for _, text := range texts {
			list = append(list, example{name: "variable " + name, text: text, count: count, environ: []string{"EMPTY_TOKEN=", "odd", variable}})
		}
	}
	value := madeUp(base62, 20)
	for name := range strings.FieldsSeq(`API_TOKEN PGPASSWORD MYSQL_PWD DB_PASS SECRET_KEY_BASE OPENAI_API_KEY OPENAI_APIKEY API_KEY_2
		npm_config__authToken clientSecret VAULT_SECRET_ID GITHUB_PAT REDIS_AUTH DOCKER_AUTH_CONFIG GOOGLE_CREDENTIALS SSHPASS`) {
		add(name+"="+value, 1, "x"+hidden(value)+"x")
	}
	for name := range strings.FieldsSeq(`PWD OLDPWD GIT_AUTHOR_NAME TOKENIZERS_PARALLELISM SSH_AUTH_SOCK API_TOKEN_FILE GIT_ASKPASS XAUTHORITY
		KEYBOARD MONKEY COMPASS CACHE_KEY SSH_PUBLIC_KEY GIT_CONFIG_KEY_0 MAX_THINKING_TOKENS AUTH_PROVIDER TOKEN_URL KMS_KEY_ID SECRET_NAME`) {
		add(name+"="+value, 0, value)
	}
	for _, plain := range []string{"true", "disabled", "postgres", "a1b2c3", "/run/secrets/db", "/Users/Ann/Library/Keys", "~/.ssh/id", "keys/app.json", "${OTHER_TOKEN}"} {
		add("APP_SECRET="+plain, 0, plain)
	}
	for _, odd := range []string{"/" + madeUp(base62, 19) + "/" + madeUp(base62, 19), "correct horse battery", "a=b.*[c]+(d", "\xff\xfe12345678", "пароль-1", "83920175"} {
		add("APP_SECRET="+odd, 1, "is "+hidden(odd)+"\n")
	}
	add("API_TOKEN="+value, 0, value[:19], value[:7]+"\n")
	add("API_TOKEN="+value, 2, hidden(value+value))
	add("API_TOKEN="+value+"\n", 1, hidden(value)+" ")
	add("API_TOKEN=ghp_"+madeUp(base62, 36), 1, hidden("ghp_"+madeUp(base62, 36)))
	add("API_TOKEN=abababab1ab", 1, "ab«abababab1abababab1ab»")
	add("AUTH_HEADER=Bearer "+value, 1, hidden(value))
	add("DATABASE_URL=postgres://ann:"+value+"@db/x", 1, "password="+hidden(value), "postgres://ann:"+hidden(value)+"@db/x")
	add(`DB_PASSWORD=a"b\c $d'e&f`, 1,
		`«a"b\c $d'e&f»`, `"«a\"b\\c $d'e&f»"`, `"«a\"b\\c $d'e\u0026f»"`, `'«a"b\\c $d\'e&f»'`,
		`'«a"b\c $d'\''e&f»'`, `"«a\"b\\c \$d'e&f»"`, `«a\"b\\c\ \$d\'e\&f»`, `«a%22b%5Cc+%24d%27e%26f»`)

	long := madeUp(base62, 3*lookAhead)
	add("LONG_SECRET="+long, 1, hidden(long)+"\n")

	lines := []string{"apiVersion: v1", "token: " + value, madeUp(base62, 30) + "==", "end"}
	file := "KUBE_SECRET=" + strings.Join(lines, "\n")
	for _, lineEnd := range []string{"\n", "\r\n", `\n`, " "} {
		add(file, 1, hidden(strings.Join(lines, lineEnd))+"\n")
	}
	add(file, 2, "> apiVersion: v1\n> token: "+hidden(value)+"\n> "+hidden(lines[2])+"\n> end\n")
	return list
}
