package startup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Nothing in the text of eval "$(program)" says whether it gives a secret. So a confined shell reads such a file, and
// prints its variables. A file is hidden if it gives a secret there, or if the shell doesn't get to the end of it.

// TrialDir is the part of Guard.Dir with the plan and the copies for the trials. No command may start under a plan that lacks their results.
const TrialDir = "trial"

// trialMark stands before each part of a trial's output, and at its end.
const trialMark = "--sluice-trial--"

// tryFiles tries the standard files, and then what those that gave a secret source.
func (s *scan) tryFiles() {
	gave := map[*file]bool{}
	var try func(*file, role)
	try = func(f *file, r role) {
		if _, tried := gave[f]; tried || !f.opaque {
			return
		}
		// A file may do something else when the shell is interactive.
		if gave[f] = s.givesSecret(f, r, "-i") || s.givesSecret(f, r); gave[f] {
			for _, source := range f.sources {
				try(source.target, r)
			}
		}
	}
	for _, standard := range standardFiles {
		for _, f := range s.roles[standard.role] {
			try(f, standard.role)
		}
	}
	for f, secret := range gave {
		f.hidden = f.hidden || secret
	}
	s.markSourcingFiles()
}

// givesSecret also notes the names of the variables that the file gives.
func (s *scan) givesSecret(f *file, r role, options ...string) (secret bool) {
	shell, name := s.trialShell(f, r), f.names[0]
	if f.hidden {
		name = s.copyOf(f)
	}
	mark, all, word := "; echo "+trialMark+"; ", "true", quote(name)
	switch filepath.Base(shell[0]) {
	case "bash":
		all = "(set -o posix; set)" // without functions
	case "zsh":
		all = "set"
	case "fish":
		word = quoteForFish(name)
	}
	variables := mark + "/usr/bin/env -0" + mark + all + mark
	parts := strings.Split(s.Try(slices.Concat(shell, options, []string{"-c", "true" + variables + "source " + word + "\ntrue" + variables})), trialMark+"\n")
	if len(parts) != 7 {
		return true
	}
	before, inherited := strings.Split(parts[1], "\x00"), readContent(parts[2], s.Withholds).secrets
	for entry := range strings.SplitSeq(parts[4], "\x00") {
		name, value, _ := strings.Cut(entry, "=")
		switch withheld := s.Withholds(name, value); {
		case !isName(name), slices.Contains(before, entry):
		case s.Withholds(name, ""):
			secret, s.computedSecrets = secret || value != "", append(s.computedSecrets, name)
		default:
			secret, s.computedSettings = secret || withheld, append(s.computedSettings, name)
		}
	}
	// Those that it doesn't export count as they would if they were written in it.
	for _, name := range readContent(parts[5], s.Withholds).secrets {
		if !slices.Contains(inherited, name) && s.Withholds(name, "") {
			secret, s.computedSecrets = true, append(s.computedSecrets, name)
		}
	}
	return secret
}

// trialShell returns a command line for the file's own shell that reads no other file. If that is not installed, a script would use bash.
func (s *scan) trialShell(f *file, r role) []string {
	bash := []string{"bash", "--norc", "--noprofile"}
	own := bash
	switch name := f.names[0]; {
	case slices.Contains(zshRoles, r):
		own = []string{"zsh", "-f"}
	case r == fish:
		own = []string{"fish", "--no-config"}
	case strings.HasSuffix(name, "cshrc"), strings.HasSuffix(name, ".csh"), strings.HasSuffix(name, ".login"):
		own = []string{"tcsh", "-f"}
	}
	for _, shell := range [][]string{own, bash} {
		for _, dir := range append(filepath.SplitList(strings.Join(variablesOf(s.Env)["PATH"], "")), "/bin", "/usr/bin") {
			if info, err := os.Stat(filepath.Join(dir, shell[0])); err == nil && !info.IsDir() && filepath.IsAbs(dir) {
				return append([]string{filepath.Join(dir, shell[0])}, shell[1:]...)
			}
		}
	}
	return bash
}
