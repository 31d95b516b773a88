package secrets

import (
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"sluice/sandbox"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Known maps the value of each credential to the name of its variable.
type Known map[string]string

// shortest keeps ordinary words from being taken for a credential.
const shortest = 8

// Add notes a value that is a credential whatever its name.
func (k Known) Add(name, value string) {
	stock := []string{"password", "postgres", "localhost", "development", "production", "undefined", "disabled", "required", "minioadmin"}
	value = strings.TrimSpace(value)
	if len(value) >= shortest && !slices.Contains(stock, strings.ToLower(value)) && !namesAFile(value) {
		k[value] = name
	}
}

func namesAFile(value string) bool {
	if path.IsAbs(value) {
		_, err := os.Stat(path.Dir(value)) // base64 may start with a slash too
		return err == nil && path.Dir(value) != "/"
	}
	return strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../") || strings.HasPrefix(value, "~/")
}

// AddVariable notes a variable's value if its name is a secret's, or the password in it if it is an address.
func (k Known) AddVariable(name, value string) {
	words := strings.Split(strings.ToUpper(name), "_")
	public := slices.Contains(words, "PUBLIC") || slices.Contains(words, "PUBLISHABLE") || strings.HasPrefix(name, "GIT_CONFIG_KEY_") ||
		slices.Contains([]string{"FILE", "PATH", "DIR", "NAME", "HEADER", "PREFIX", "TYPE"}, words[len(words)-1])
	if namesASecret(words) && !public && !isSetting(words[len(words)-1], value) {
		k.Add(name, value)
	}
	// Real passwords are often not escaped as a URL's must be, so a parser of URLs would refuse the address.
	if match := addressPassword().FindStringSubmatch(value); match != nil && !strings.HasPrefix(match[1], "${") {
		k.Add(name, match[1])
		if password, err := url.PathUnescape(match[1]); err == nil {
			k.Add(name, password)
		}
	}
}

var addressPassword = lazy(`^\s*[\w+.:-]+://[^:/@\s]*:([^/\s]+)@`)

func namesASecret(words []string) bool {
	last := words[len(words)-1]
	return sandbox.LooksSecret(strings.Join(words, "_")) || len(words) > 1 && slices.Contains([]string{"PASS", "PWD"}, last) ||
		slices.ContainsFunc([]string{"PASSPHRASE", "TOKEN", "SECRET", "SECRETKEY", "ACCESSKEY", "PRIVATEKEY"}, func(end string) bool {
			return strings.HasSuffix(last, end)
		})
}

// isSetting reports whether a variable such as TOKEN_TTL or TOKEN_URL is about a credential without being one.
func isSetting(lastWord, value string) bool {
	if slices.Contains([]string{"URL", "URI", "ENDPOINT"}, lastWord) {
		return plainAddress().MatchString(value)
	}
	return slices.Contains([]string{
		"TTL", "EXPIRY", "EXPIRES", "EXPIRATION", "LIFETIME", "TIMEOUT", "MS", "SECONDS", "ALGORITHM", "ISSUER",
		"AUDIENCE", "REGION",
	}, lastWord)
}

// plainAddress has no part that is long enough to be a key.
var plainAddress = lazy(`^\s*https?://[\w.:-]+(/[a-z._-]{0,20}[\d.]{0,3})*\s*$`)

// AddEnv notes the credentials among NAME=VALUE pairs.
func (k Known) AddEnv(env []string) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		k.AddVariable(name, value)
	}
}

var assignment = lazy(`(?m)^[ \t]*(?:export[ \t]+)?([\w.]+)[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(.*?)(?:[ \t]+#.*)?$)`)

// AddDotenv notes the credentials in a .env file.
func (k Known) AddDotenv(content []byte) {
	for _, match := range assignment().FindAllStringSubmatch(Text(content), -1) {
		if value := match[2] + match[3] + match[4]; !strings.HasPrefix(value, "${") && !strings.HasPrefix(value, "$(") {
			k.AddVariable(match[1], value)
		}
	}
}

// IsDotenv reports whether a file is named like one that holds real values, and not like a template for one.
func IsDotenv(file string) bool {
	name := strings.ToLower(path.Base(file))
	template := slices.ContainsFunc([]string{"example", "sample", "template", "dist"}, func(s string) bool { return strings.Contains(name, s) })
	return !template && (strings.HasPrefix(name, ".env") || strings.HasSuffix(name, ".env") || name == ".dev.vars")
}

// Text decodes a file by its byte order mark, if it has one.
func Text(content []byte) string {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content) // these decoders replace what they can't read
	return string(decoded)
}
