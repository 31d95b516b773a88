package holder

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// ErrNotFound is wrapped by the error for a program that is missing or not executable.
var ErrNotFound = errors.New("no such program")

// LookPath finds a program as a shell in dir with the environment env would.
// Relative entries of PATH are passed over: they would find an agent's files.
func LookPath(name, dir string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		path := name
		if !filepath.IsAbs(name) {
			path = dir + "/" + name
		}
		if _, err := exec.LookPath(path); err != nil {
			return "", fmt.Errorf("%w: %s is missing or not executable", ErrNotFound, name)
		}
		return filepath.Abs(path)
	}
	var dirs string
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			dirs = value
		}
	}
	for _, entry := range filepath.SplitList(dirs) {
		if path, err := exec.LookPath(filepath.Join(entry, name)); err == nil && filepath.IsAbs(entry) {
			return path, nil
		}
	}
	return "", fmt.Errorf("%w: %s is not on PATH", ErrNotFound, name)
}
