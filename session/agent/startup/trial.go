package startup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/safe"
)

// Nothing in the text of eval "$(program)" says whether it gives a secret. So a confined shell reads such a file, and
// prints its variables. A file is hidden if it gives a secret there, or if the shell doesn't get to the end of it.

// TrialDir is the part of Guard.Dir with the plan and the copies for the trials. No command may start under a plan that lacks their results.
const TrialDir = "trial"

// trialMark stands before each part of a trial's output, and at its end.
const trialMark = "--sluice-trial--"

// readMark stands before the name of each file that the shell of a trial reads.
const readMark = "--sluice-read--"

// tryFiles tries the standard files, and then what those that gave a secret did source. It runs no file that a new
// shell wouldn't run, such as one for a logout or one that only a function sources.
func (s *scan) tryFiles() {
	gave := map[*file]bool{}
	var try func(*file, role)
	try = func(f *file, r role) {
		if _, tried := gave[f]; tried || !f.opaque || strings.HasSuffix(f.names[0], "logout") {
			return
		}
		// A file may do something else when the shell is interactive.
		var interactive string
		done := make(chan struct{})
		safe.Go("trying "+f.path, func() { defer close(done); interactive = s.Try(s.trialCommand(f, r, "-i")) })
		batch := s.Try(s.trialCommand(f, r))
		<-done
		if gave[f] = s.givesSecret(interactive) || s.givesSecret(batch); gave[f] {
			read := filesRead(interactive + batch)
			for _, source := range f.sources {
				if read[source.target.path] || read[resolve(s.copyOf(source.target))] {
					try(source.target, r)
				}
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

func (s *scan) trialCommand(f *file, r role, options ...string) []string {
	shell, name := s.trialShell(f, r), f.names[0]
	if f.hidden {
		name = s.copyOf(f)
	}
	// An interactive shell ignores TERM unless it has a trap.
	watching := func(current string) string {
		return "exec 7>&1; trap exit TERM; SLUICE_READ=; trap " + quote(strings.ReplaceAll(
			`[[ $SLUICE_READ == *"<@>"* ]] || { SLUICE_READ+="<@>"; builtin echo "`+readMark+`@" >&7; }`, "@", current)) + " DEBUG; true"
	}
	first, mark, all, word := "true", "; echo "+trialMark+"; ", "true", quote(name)
	switch filepath.Base(shell[0]) {
	case "bash":
		first, all = "set -T; "+watching("${BASH_SOURCE-}"), "(set -o posix; set)" // without functions
	case "zsh":
		first, all = watching("${(%):-%x}"), "set"
	case "fish":
		word = quoteForFish(name)
	}
	variables := mark + "/usr/bin/env -0" + mark + all + mark
	return slices.Concat(shell, options, []string{"-c", first + variables + "source " + word + "\ntrue" + variables})
}

// filesRead returns the paths, without links, that the output of a trial names.
func filesRead(output string) map[string]bool {
	read := map[string]bool{}
	for _, rest := range strings.Split(output, readMark)[1:] {
		name, _, _ := strings.Cut(rest, "\n")
		read[resolve(name)] = true
	}
	delete(read, "")
	return read
}

// givesSecret reads the output of a trial, and also notes the names of the variables that the file gave.
func (s *scan) givesSecret(output string) (secret bool) {
	parts := strings.Split(output, trialMark+"\n")
	if len(parts) != 7 {
		return true
	}
	before, inherited := strings.Split(parts[1], "\x00"), readContent(parts[2], s.Withholds).secrets
	for entry := range strings.SplitSeq(parts[4], "\x00") {
		name, value, _ := strings.Cut(entry, "=")
		switch withheld := s.Withholds(name, value); {
		case !isName(name), slices.Contains(before, entry):
		case s.Withholds(name, ""):
			harmless := value == "" || reader{withholds: s.Withholds}.isSetting(name, value) && !s.Withholds("", value)
			secret, s.computedSecrets = secret || !harmless, append(s.computedSecrets, name)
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
