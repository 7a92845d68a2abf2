package mask

import (
	"bytes"
	"encoding/base64"
	"strings"
)

// A shape is what follows a token's public prefix.
type shape struct {
	body  class
	size  int  // the shortest body
	exact bool // a longer body is something else
}

func tokenRules() []*rule {
	rules := []*rule{{trigger: "eyJ", first: jwt}}
	add := func(prefixes string, s shape) {
		for prefix := range strings.FieldsSeq(prefixes) {
			rules = append(rules, &rule{trigger: prefix, first: func(c *cursor) step { return s.match(c, prefix) }})
		}
	}
	// Spillway
	add("spw_", shape{body: lower | digit, size: 52})
	// GitHub
	add("ghp_ gho_ ghu_ ghs_ ghr_", shape{body: alnum, size: 36})
	add("github_pat_", shape{body: alnum | underscore, size: 40})
	// GitLab
	add("glpat- gldt- glrt- glcbt- glptt- glft- gloas- glsoat- glimt- glagent- glffct- GR1348941", shape{body: base64URL, size: 20})
	// AWS
	add("AKIA ASIA", shape{body: upper | digit, size: 16, exact: true})
	// Google
	add("AIza", shape{body: base64URL, size: 35, exact: true})
	add("GOCSPX-", shape{body: base64URL, size: 24})
	add("ya29.", shape{body: base64URL | dot, size: 30})
	// Slack
	add("xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxe- xapp-", shape{body: alnum | dash, size: 20})
	add("hooks.slack.com/services/", shape{body: alnum | slash, size: 40})
	// Stripe
	add("sk_live_ sk_test_ rk_live_ rk_test_ whsec_", shape{body: alnum, size: 20})
	// npm, PyPI
	add("npm_", shape{body: alnum, size: 36})
	add("pypi-AgE", shape{body: base64URL, size: 50})
	// OpenAI, Anthropic, OpenRouter
	add("sk-", shape{body: alnum, size: 32})
	add("sk-proj- sk-svcacct- sk-admin- sk-None- sk-ant- sk-or-v1-", shape{body: base64URL, size: 20})
	return rules
}

func (s shape) match(c *cursor, prefix string) step {
	// A short prefix inside a word is usually chance, as in "disk-" or in base64.
	doubtful := len(prefix) <= 4 && (!c.startsWord() || isBlob(c.behind()))
	if doubtful && len(prefix) < 4 {
		return nil
	}
	c.accept(prefix)
	for c.acceptColour() { // grep colours just the prefix that it was asked for
	}
	start := c.mark()
	body := c.run(s.body)
	tooLong := (s.exact || doubtful) && len(body) > s.size
	inBase64 := s.exact && doubtful && base64Std.has(c.peek())
	if len(body) >= s.size && !tooLong && !inBase64 && !isPhrase(body) {
		if rest := c.hideRun(start, s.body); rest != nil {
			return rest
		}
	}
	c.pos = max(start, c.pos-len(prefix)) // the next token's prefix may end this run
	return nil
}

// isBlob reports whether s is a stretch of URL-safe base64, where a dash ends no word.
func isBlob(s []byte) bool {
	return len(s) == lookBehind && base64URL.hasAll(s) && lower.count(s) > 0 && looksEncoded(s)
}

// isPhrase reports whether s is words in a row, like "your-bot-token-goes-here".
func isPhrase(s []byte) bool {
	return (lower | dash | underscore).hasAll(s) && (dash|underscore).count(s) >= 2
}

// jwt matches a JSON Web Token, signed or encrypted. Any JSON in base64 starts
// with "eyJ", so it takes a dot and more JSON, or a header that names an algorithm.
func jwt(c *cursor) step {
	c.accept("eyJ")
	start := c.mark()
	c.run(base64URL)
	header := c.text[c.start:c.pos]
	c.run(equals)
	if len(header) < 12 || !c.accept(".") || !c.sees("eyJ") && !namesAlgorithm(header) {
		return nil
	}
	return jwtParts(c, start)
}

func namesAlgorithm(header []byte) bool {
	decoded, _ := base64.RawURLEncoding.AppendDecode(nil, header) // what decodes is enough
	return bytes.Contains(decoded, []byte(`"alg"`))
}

// jwtParts hides up to the token's end. A full stop after it is the sentence's.
func jwtParts(c *cursor, start int) step {
	c.run(base64URL | dot | equals)
	if c.atHorizon() {
		c.hide(start)
		return func(c *cursor) step { return jwtParts(c, c.mark()) }
	}
	c.pos = start + len(bytes.TrimRight(c.text[start:c.pos], "."))
	c.hide(start)
	return nil
}
