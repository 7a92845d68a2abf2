package mask

import (
	"bytes"
	"encoding/base64"
	"strings"
)

// A shape is what follows a token's public prefix.
type shape struct {
	body   class
	size   int  // the shortest body
	exact  bool // a longer body is something else
	random bool // the prefix also starts identifiers, so the body must not read as one
}

func tokenRules() []*rule {
	// These tokens have no prefix, and are known by the name before them.
	rules := []*rule{
		field("secret_access_key", 40), field("secretaccesskey", 40), field("session_token", 100), field("sessiontoken", 100), // AWS
		field("accountkey", 80), // Azure
		field("_authtoken", 20), // .npmrc
	}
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
	add("AKIA ASIA ABIA ACCA", shape{body: upper | digit, size: 16, exact: true})
	add("ABSK", shape{body: base64Std | equals, size: 100, random: true})
	add("bedrock-api-key-", shape{body: base64Std | equals, size: 40})
	// Google
	add("AIza", shape{body: base64URL, size: 35, exact: true})
	add("AQ.", shape{body: base64URL, size: 30, random: true})
	add("GOCSPX-", shape{body: base64URL, size: 24})
	add("ya29.", shape{body: base64URL | dot, size: 30})
	// Slack
	add("xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxe- xapp-", shape{body: alnum | dash, size: 20})
	add("hooks.slack.com/services/", shape{body: alnum | slash, size: 40})
	// Stripe
	add("sk_live_ sk_test_ sk_prod_ rk_prod_ rk_live_ rk_test_ whsec_", shape{body: alnum, size: 20})
	// npm, PyPI
	add("npm_", shape{body: alnum, size: 36})
	add("pypi-AgE", shape{body: base64URL, size: 50})
	// OpenAI, Anthropic, OpenRouter
	add("sk-", shape{body: alnum, size: 32})
	add("sk-proj- sk-svcacct- sk-admin- sk-None- sk-ant- sk-or-v1-", shape{body: base64URL, size: 20})
	// Other AI services: Hugging Face, Groq, xAI, Perplexity, Replicate, Cerebras, Fireworks, LangSmith, Pinecone, NVIDIA, Tavily, Langfuse, W&B
	add("hf_ api_org_ gsk_ xai- pplx- r8_ csk-", shape{body: alnum, size: 32, random: true})
	add("lsv2_ pcsk_ nvapi- tvly- sk-lf- wandb_v1_", shape{body: base64URL, size: 30, random: true})
	// Clouds: Alibaba, DigitalOcean, Databricks, Fly, Heroku, Netlify, Vercel, OpenShift, PlanetScale, Supabase, Pulumi, Tailscale
	add("LTAI", shape{body: alnum, size: 20, exact: true, random: true})
	add("dop_v1_ doo_v1_ dor_v1_ dapi nfp_ vcp_ sbp_ pul-", shape{body: alnum, size: 32, random: true})
	add("fo1_ HRKU- sha256~ pscale_tkn_ pscale_oauth_ pscale_pw_ sb_secret_ tskey-", shape{body: base64URL, size: 30, random: true})
	add("fm1a_ fm1r_ fm2_", shape{body: base64Std | equals, size: 100})
	// Secret stores: Vault, Terraform, Doppler, 1Password, age
	add("hvs. hvb. hvr. .atlasv1. dp.pt. dp.st. dp.sa.", shape{body: base64URL | dot, size: 24, random: true})
	add("ops_eyJ", shape{body: base64Std | base64URL | equals, size: 100})
	add("AGE-SECRET-KEY-1", shape{body: upper | digit, size: 58})
	// Source hosts and registries: Atlassian, Sourcegraph, Docker, RubyGems, Artifactory, Clojars
	add("ATATT3 ATCTT3 ATBB", shape{body: base64URL | equals, size: 28, random: true})
	add("sgp_ dckr_pat_ dckr_oat_", shape{body: base64URL, size: 24, random: true})
	add("rubygems_ AKCp cmVmdGtu CLOJARS_", shape{body: alnum, size: 48, random: true})
	// SendGrid, Grafana, Sentry, Linear, Notion, Postman, Shopify
	add("SG.", shape{body: base64URL | dot, size: 60, random: true})
	add("glc_ glsa_ sntrys_ sntryu_", shape{body: base64Std | base64URL | equals, size: 32, random: true})
	add("lin_api_ ntn_ PMAK- shpat_ shpca_ shppa_ shpss_", shape{body: alnum | dash, size: 32, random: true})
	return rules
}

// field matches a generated value, of at least size bytes, assigned to name.
func field(name string, size int) *rule {
	const value = base64URL | base64Std | equals
	return &rule{trigger: name, anyCase: true, first: func(c *cursor) step {
		c.pos += len(name)
		if !acceptSeparator(c).assigns {
			return nil
		}
		start := c.mark()
		if v := c.run(value); len(v) < size || !looksRandom(v) && !looksEncoded(v) {
			return nil
		}
		return c.hideRun(start, value)
	}}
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
	isDNA := len(bytes.Trim(body, "ACGTUN")) == 0 // one sequence in 256 starts with AWS's ACCA
	if len(body) >= s.size && !tooLong && !inBase64 && !isDNA && !isPhrase(body) && (!s.random || !readsAsName(body)) {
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

// readsAsName reports whether s is words joined as in an identifier, like "CreateRemoteThreadForProcess" or "hub_download_url".
func readsAsName(s []byte) bool {
	joined := (underscore|dash|dot).count(s) > 0 || upper.count(s) > 1 && lower.count(s) > 0
	return joined && !looksRandom(s) && (!looksEncoded(s) || lower.count(s) == 0)
}

// isPhrase reports whether s is words in a row, like "your-bot-token-goes-here".
func isPhrase(s []byte) bool {
	return (lower | dash | underscore).hasAll(s) && (dash|underscore).count(s) >= 2
}

func jwtRules() []*rule { return []*rule{{trigger: "eyJ", first: jwt}} }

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
