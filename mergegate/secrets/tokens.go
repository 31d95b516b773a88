package secrets

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"
)

// lazy puts off compiling, since every hook of every agent pays for this package's start-up.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// unusedRules guess from context or entropy alone, and would stop test data and
// documentation. Private keys are found by scanKeys, which wants to see a body.
var unusedRules = []string{
	"generic-api-key", "jwt", "jwt-base64", "curl-auth-header", "curl-auth-user", "kubernetes-secret-yaml", "private-key",
}

// modelKeys are the credentials of model providers that gitleaks lacks, or
// knows at one length only. They are the ones that an agent is sure to have.
var modelKeys = []struct{ id, prefix, rest string }{
	{"anthropic-key", "sk-ant-", `[a-z]+\d\d-[\w-]{32,}`},
	{"openai-key", "sk-proj-", `[\w-]{40,}`},
	{"openrouter-key", "sk-or-v1-", `[0-9a-f]{64}`},
	{"groq-key", "gsk_", `[A-Za-z0-9]{52}\b`},
	{"xai-key", "xai-", `[A-Za-z0-9]{80}\b`},
}

var detector = sync.OnceValue(func() *detect.Detector {
	stock, err := detect.NewDetectorDefaultConfig()
	if err != nil {
		panic(err) // the rules are compiled in
	}
	rules := stock.Config
	rules.Keywords = map[string]struct{}{}
	for _, key := range modelKeys {
		rules.Rules[key.id] = config.Rule{
			RuleID: key.id, Keywords: []string{key.prefix}, Regex: regexp.MustCompile(`\b` + key.prefix + key.rest), Entropy: 3,
		}
	}
	for id, rule := range rules.Rules {
		if slices.Contains(unusedRules, id) || strings.HasSuffix(id, "-id") || strings.Contains(id, "-pub-") {
			delete(rules.Rules, id)
			continue
		}
		for _, keyword := range rule.Keywords {
			rules.Keywords[keyword] = struct{}{}
		}
	}
	d := detect.NewDetector(rules)
	d.IgnoreGitleaksAllow = true // or an agent could excuse itself with a comment
	return d
})

var (
	hash         = lazy(`^[0-9a-fA-F]+$`)
	calledSecret = lazy(`(?i)key|token|secret|passw`)
)

// chunkSize keeps a rule's slow pattern to the few lines around its keyword.
const chunkSize = 1 << 10

// scanTokens finds providers' tokens. gitleaks is given no path, as it would skip whole directories.
func scanTokens(text string) (hits []Hit) {
	for from, to := 0, 0; from < len(text); from = to {
		to = min(from+chunkSize, len(text))
		rest, _, _ := strings.Cut(text[to:], "\n")
		to += len(rest)
		chunk := text[from:to]
		for _, found := range detector().DetectString(chunk) {
			at := strings.Index(chunk, found.Secret)
			if at < 0 || isDummy(found.Secret) || hash().MatchString(found.Secret) && !calledSecret().MatchString(found.Match) {
				continue
			}
			hits = append(hits, Hit{What: "a token (" + found.RuleID + ")", Parts: []string{found.Secret}, offset: from + at})
		}
	}
	return hits
}

// betweenKeyLines is what may part a key's lines in source code, comments or JSON.
const betweenKeyLines = `(?:[\s"'\x60+,;#/*>.]|\\+[nr]|\\\r?\n|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*)*`

var (
	privateKey = lazy(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(` +
		betweenKeyLines + `[A-Za-z0-9+/=]{20,}(?:` + betweenKeyLines + `[A-Za-z0-9+/=]{16,})*)`)
	keyLine = lazy(`(?:\\[nr])?([A-Za-z0-9+/=]{16,})`)
)

func scanKeys(text string) (hits []Hit) {
	for _, match := range privateKey().FindAllStringSubmatchIndex(text, -1) {
		hit := Hit{What: "a private key", offset: match[0]}
		for _, line := range keyLine().FindAllStringSubmatch(text[match[2]:match[3]], -1) {
			if !isDummy(line[1]) {
				hit.Parts = append(hit.Parts, line[1])
			}
		}
		if len(hit.Parts) > 0 {
			hits = append(hits, hit)
		}
	}
	return hits
}
