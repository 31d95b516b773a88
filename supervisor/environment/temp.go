package environment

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
	if !slices.Contains(tempVariables, name) || !strings.HasPrefix(dir, "/") {
		return false
	}
	_, err := os.Stat(dir)
	return err != nil
}

// WithoutMissingTemp returns env without the variables that name a temporary directory that is gone.
func WithoutMissingTemp(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), namesMissingTemp)
}

// ForgetMissingTemp does the same for this process's own environment.
func ForgetMissingTemp() {
	for _, name := range tempVariables {
		if namesMissingTemp(name + "=" + os.Getenv(name)) {
			_ = os.Unsetenv(name)
		}
	}
}
