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
	if sandbox.LooksSecret(name) && !public {
		k.Add(name, value)
	} else if address, err := url.Parse(value); err == nil && address.User != nil {
		password, _ := address.User.Password()
		k.Add(name, password)
	}
}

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
