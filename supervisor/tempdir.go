package supervisor

import (
	"os"
	"slices"
	"strings"
)

// A shell's temporary directory may end with it, as a nix-shell's does. The
// supervisor and the environments that it keeps outlive that shell.
var tempVariables = []string{"TMPDIR", "TMP", "TEMP", "TEMPDIR", "GOTMPDIR"}

func namesMissingTemp(entry string) bool {
	name, dir, _ := strings.Cut(entry, "=")
	return slices.Contains(tempVariables, name) && strings.HasPrefix(dir, "/") && !exists(dir)
}

// withoutMissingTemp leaves env as it is, since others may be reading it.
func withoutMissingTemp(env []string) []string {
	if !slices.ContainsFunc(env, namesMissingTemp) {
		return env
	}
	return slices.DeleteFunc(slices.Clone(env), namesMissingTemp)
}

// forgetMissingTempLocked sends git, checks and agents to the system's temporary directory once theirs is gone.
func (s *supervisor) forgetMissingTempLocked() {
	for _, name := range tempVariables {
		if namesMissingTemp(name + "=" + os.Getenv(name)) {
			_ = os.Unsetenv(name)
		}
	}
	for _, t := range s.tasks {
		if !t.Closed() {
			t.env = withoutMissingTemp(t.env)
		}
	}
}
