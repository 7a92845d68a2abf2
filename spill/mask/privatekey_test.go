package mask

import (
	"fmt"
	"slices"
	"strings"
)

func armour(edge, label string) string { return "-----" + edge + " " + label + "-----" }

// keyLines returns a made-up key whose last line is last.
func keyLines(label, last string) []string {
	lines := []string{armour("BEGIN", label)}
	for line := range slices.Chunk([]byte(madeUp(base62+"+/", 12*64)), 64) {
		lines = append(lines, hidden(string(line)))
	}
	return append(lines, hidden(last), armour("END", label))
}

// eachLine formats every line, with its number.
func eachLine(format string, lines []string) string {
	var text strings.Builder
	for i, line := range lines {
		fmt.Fprintf(&text, format, line, i+1)
	}
	return text.String()
}

func privateKeyExamples() []example {
	const label = "PRIVATE" + " KEY"
	begin, end := armour("BEGIN", label), armour("END", label)
	hash := madeUp("0123456789abcdef", 64)
	var texts []string
	for _, last := range []string{"abcd", "Qg==", madeUp(base62, 28)} {
		key := keyLines("RSA "+label, last)
		for _, format := range []string{
			"%[1]s\n", "%[1]s\r\n", "    %[1]s\n", "+%[1]s\n", "-%[1]s\n", "%[1]s$\n", "%[1]s ", `%[1]s\n`, `%[1]s\r\n`, `%[1]s\\n`,
			"keys/id.pem:%[2]d:%[1]s\n", "%6[2]d\t%[1]s\n", "2024-01-02T03:04:05.%[2]dZ web-1  | %[1]s\n", "\x1b[32m%[1]s\x1b[0m\n",
			"\t\"%[1]s\\n\" +\n", `'%[1]s\n', `, `{"log":"%[1]s\n","stream":"stdout"}` + "\n", `web | %[1]s\n`, "level=info msg=%[1]s\n",
		} {
			texts = append(texts, "before\n"+eachLine(format, key)+"after "+hash+"\n")
		}
	}
	key := keyLines(label, "Qg==")
	join := func(lines ...[]string) string { return strings.Join(slices.Concat(lines...), "\n") + "\n" }
	pgp := keyLines("PGP "+label+" BLOCK", "abcd")
	ordinary := []string{"done", "PASS", hash, "/usr/local/lib/python3/dist/packages/requests/adapters"}
	return slices.Concat(
		masking("private key", texts...),
		masking("private key",
			join(keyLines("OPENSSH "+label, "AAAAAAECAwQF")),
			join(key[:1], []string{"Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC," + strings.ToUpper(hash[:32]), ""}, key[1:]),
			join(pgp[:1], []string{"Version: GnuPG v2", ""}, pgp[1:len(pgp)-1], []string{"=«a1b2»"}, pgp[len(pgp)-1:]),
			strings.ReplaceAll(strings.Join(key, `\n`), "/", `\/`),
			join(key[:4], []string{"another process wrote this"}, key[4:]),
			join(key[:4], ordinary, make([]string, maxIdleLines), []string{madeUp(base62, 64)}),
			join(key[:4])+hidden(madeUp(base62, 23)),
			begin+hidden(madeUp(base62, 3*lookAhead))+end,
			join([]string{begin, hidden(strings.Repeat("A", 64)), hidden("AAAA"), end}),
			join([]string{begin, "«MIIEvQIBADAN»", end}),
			`header = "`+begin+`"`+"\n"+join(key),
		),
		examplesOf("two private keys", 2, []string{join(key, key), join(key[:3], key)}),
		sparing("private key",
			join([]string{armour("BEGIN", "CERTIFICATE"), madeUp(base62, 64), armour("END", "CERTIFICATE")}),
			join([]string{armour("BEGIN", "PUBLIC KEY"), madeUp(base62, 64)}),
			join([]string{begin}, ordinary),
			join([]string{`const begin = "` + begin + `"`, `const end = "` + end + `"`, madeUp(base62, 64)}),
			`pem = "`+begin+`\n" + keyMaterial + "\n`+end+`"`,
			join([]string{`s.startsWith("` + begin + `")`, "new PKCS8EncodedKeySpec(testParsesPrivateKeyWithRSAHeaderAndCRLF)"}),
			"between "+begin+" and "+end,
		),
	)
}
