package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// environment is a list of NAME=value, in which the last entry of a name counts.
type environment []string

var tempVariables = []string{"TMPDIR", "TMP", "TEMP", "TEMPDIR", "GOTMPDIR"}

func (e environment) get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func (e environment) set(name, value string) environment {
	others := slices.DeleteFunc(slices.Clone(e), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(others, name+"="+value)
}

// path returns a variable that holds an absolute path, or "".
func (e environment) path(name string) string {
	if value := e.get(name); filepath.IsAbs(value) {
		return filepath.Clean(value)
	}
	return ""
}

func (e environment) home() string { return e.path("HOME") }

func (e environment) tempDir() string { return cmp.Or(e.path("TMPDIR"), "/tmp") }

// expand replaces a leading "~". The result is not absolute if there is no home.
func (e environment) expand(path string) string {
	if (path == "~" || strings.HasPrefix(path, "~/")) && e.home() != "" {
		return filepath.Join(e.home(), path[1:])
	}
	return path
}

// standardDirs says what the variables in this package's tables stand for when they are not set.
var standardDirs = map[string]string{
	"XDG_CACHE_HOME": "~/.cache", "XDG_CONFIG_HOME": "~/.config", "XDG_DATA_HOME": "~/.local/share", "XDG_STATE_HOME": "~/.local/state",
	"GOPATH": "~/go", "CARGO_HOME": "~/.cargo", "GRADLE_USER_HOME": "~/.gradle",
}

// locate turns a table's entry, such as "~/.npm" or "$GOPATH/pkg", into a path. It returns "" if the variable names none.
func (e environment) locate(entry string) string {
	if variable, ok := strings.CutPrefix(entry, "$"); ok {
		name, rest, _ := strings.Cut(variable, "/")
		value, _, _ := strings.Cut(e.get(name), ":") // GOPATH is a list
		if value = cmp.Or(value, standardDirs[name]); value == "" {
			return ""
		}
		entry = filepath.Join(value, rest)
	}
	if entry = e.expand(entry); filepath.IsAbs(entry) {
		return entry
	}
	return ""
}

// finds reports whether a program is on PATH.
func (e environment) finds(program string) bool {
	return slices.ContainsFunc(filepath.SplitList(e.get("PATH")), func(dir string) bool {
		_, err := os.Lstat(filepath.Join(dir, program))
		return err == nil
	})
}
