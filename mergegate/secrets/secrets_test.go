package secrets

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	alnum = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	hex   = "0123456789abcdef"
)

// random makes credentials at run time, so that this file trips no scanner.
func random(alphabet string, n int) string {
	source, text := rand.New(rand.NewPCG(1, uint64(n))), make([]byte, n)
	for i := range text {
		text[i] = alphabet[source.IntN(len(alphabet))]
	}
	return string(text)
}

const keyHeader = "-----BEGIN RSA " + "PRIVATE KEY-----"

func TestWhatCountsAsASecret(t *testing.T) {
	github := "ghp_" + random(alnum, 36)
	key := keyHeader + "\n" + random(alnum, 64) + "\n" + random(alnum, 63) + "=\n-----END RSA PRIVATE KEY-----\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a\r\n$t = '" + github + "'\r\n")
	known := Known{"correct-horse-battery": "DB_PASSWORD", "dummy-key-for-tests": "API_KEY"}
	for name, c := range map[string]struct{ path, before, after, want string }{
		"GitHub":                 {"a.go", "", "a\nt := \"" + github + "\"\n", "2 a token (github-pat)"},
		"with CRLF":              {"a.go", "a\r\n", "a\r\n" + github + "\r\n", "2 a token (github-pat)"},
		"in UTF-16":              {"a.ps1", "", wide, "2 a token (github-pat)"},
		"far down":               {"a", "", strings.Repeat("some line\n", 999) + github, "1000 a token (github-pat)"},
		"excused by a comment":   {"a.go", "", github + " // gitleaks:allow\n", "1 a token (github-pat)"},
		"where gitleaks is lax":  {"node_modules/a.svg", "", github, "1 a token (github-pat)"},
		"AWS":                    {"a", "", "id = AKIA" + random("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16), "1 a token (aws-access-token)"},
		"Anthropic's OAuth":      {"a", "", "sk-ant-oat01-" + random(alnum, 95), "1 a token (anthropic-key)"},
		"known to two rules":     {"a", "", "sk-ant-api03-" + random(alnum, 93) + "AA\n", "1 a token (anthropic-api-key)"},
		"private key":            {"id", "", key, "1 a private key"},
		"private key in JSON":    {"a.json", "", "{\n\"k\": \"" + strings.ReplaceAll(key, "\n", `\n`) + "\"}", "2 a private key"},
		"private key replaced":   {"id", key, strings.Replace(key, random(alnum, 63), random(alnum, 62), 1), "1 a private key"},
		"known value":            {"a", "", "\n\nlogin('correct-horse-battery')", "3 the value of DB_PASSWORD"},
		"known value in a lock":  {"yarn.lock", "", "https://u:correct-horse-battery@host/a", "1 the value of DB_PASSWORD"},
		"known value in binary":  {"a.db", "", "\x00\x01correct-horse-battery", "1 the value of DB_PASSWORD"},
		"there before":           {"a", "t = " + github, "token = " + github + "\nmore\n", ""},
		"removed":                {"a", key + github, "", ""},
		"only a key's header":    {"a.go", "", "if strings.HasPrefix(s, \"" + keyHeader + "\") {\n\treturn parsePrivateKeyFromTheFile(s)\n}", ""},
		"elided key":             {"a.md", "", keyHeader + "\nMIIE...\n-----END RSA PRIVATE KEY-----", ""},
		"the documented example": {"a", "", "AKIAIOSFODNN7" + "EXAMPLE", ""},
		"crossed out":            {"a", "", "ghp_" + strings.Repeat("x", 36), ""},
		"known dummy":            {"a", "", "key = dummy-key-for-tests", ""},
		"hashes":                 {"a", "", "sourcegraph: " + random(hex, 40) + "\nsentry_sha = \"" + random(hex, 64) + "\"\n", ""},
		"test data":              {"a", "", "api_key = \"" + random(alnum, 24) + "\"\n", ""},
		"lock file":              {"package-lock.json", "", `"integrity": "sha512-/AIza` + random(alnum, 35) + `"`, ""},
	} {
		var got []string
		for _, hit := range Added(c.path, c.before, Text([]byte(c.after)), known) {
			got = append(got, fmt.Sprint(hit.Line, " ", hit.What))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWhichValuesOfAnEnvironmentAreSecrets(t *testing.T) {
	known := Known{}
	known.AddEnv([]string{
		"API_TOKEN=from-the-env", "SHORT_KEY=1234567", "EDITOR=emacsclient", "POSTGRES_PASSWORD=postgres", "GIT_CONFIG_KEY_0=safe.directory",
		"GOOGLE_APPLICATION_CREDENTIALS=" + t.TempDir() + "/key.json", "NEXT_PUBLIC_MAP_KEY=for-browsers", "AWS_SECRET=/starts+with/slash",
	})
	known.AddDotenv([]byte("\ufeffA_KEY=after-the-bom\r\n\r\n# B_KEY=commented-out\r\nexport C_KEY = \"in # quotes\"\r\n" +
		"d_secret='single quotes' # why\nE_KEY=bare-value # why\nF_KEY=${API_TOKEN}\nEMPTY_KEY=\nDB=postgres://app:in-an-address@db/app"))
	want := []string{"/starts+with/slash", "after-the-bom", "bare-value", "from-the-env", "in # quotes", "in-an-address", "single quotes"}
	if got := slices.Sorted(maps.Keys(known)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestRedactLeavesNoPartOfASecret(t *testing.T) {
	got := Redact("a short-one-and-more b ghp_"+random(alnum, 36), Known{"short-one": "A", "short-one-and-more": "B"})
	if want := "a " + strings.Repeat("*", 18) + " b " + strings.Repeat("*", 40); got != want {
		t.Errorf("got %q", got)
	}
}

// A rule that can't be compiled would otherwise come to light only when its keyword turns up.
func TestEveryRuleCompilesWithGitleaksExceptions(t *testing.T) {
	if len(rules()) < 150 {
		t.Errorf("only %d rules were read", len(rules()))
	}
	for _, r := range rules() {
		if c := r.compiled(); len(c.Rules) != 1 || len(c.Allowlists) != 1 || len(c.Allowlists[0].StopWords) == 0 {
			t.Errorf("the rule for %q is %+v", r.keywords, c)
		}
	}
}

func TestADotenvGivesItsCredentialsAndNotItsSettings(t *testing.T) {
	lines := []string{
		"DATABASE_URL=postgres://app:first-horse@db/app", "CACHE=redis://:second%2Fhorse@cache", `QUEUE="amqp://app:third^ho%rse@queue"`,
		"SMTP_PASS=fourth-horse", "NGROK_AUTHTOKEN=fifth-horse", "TOKEN_URL=https://host/t/9f8A7sixth",
		"OAUTH_TOKEN_URL=https://login.host/oauth2/v2.0/token", "TOKEN_TTL=86400000", "PWD=somewhere", "OTHER=pg://u:${DB_PASSWORD}@db",
	}
	want := []string{"fifth-horse", "first-horse", "fourth-horse", "https://host/t/9f8A7sixth", "second%2Fhorse", "second/horse", "third^ho%rse"}
	for _, end := range []string{"\n", "\r\n"} {
		known := Known{}
		known.AddDotenv([]byte(strings.Join(lines, end) + end))
		if got := slices.Sorted(maps.Keys(known)); !slices.Equal(got, want) {
			t.Errorf("with %q: got %q, want %q", end, got, want)
		}
	}
}
