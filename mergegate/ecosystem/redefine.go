package ecosystem

import (
	"path"
	"slices"

	"sluice/mergegate/ecosystem/testfile"
)

// Redefinitions lists the changed files that decide what one command does. reached are those that it
// names or leads to, such as its script or its make target. settings are those of any test runner or linter,
// which may apply to everything under their directory.
func Redefinitions(command string, task Task) (reached, settings []string) {
	task.Commands, task.NotRun = nil, nil
	general := Compare(task).Restorations
	for _, r := range general {
		if !testfile.IsSource(r.Path) || !testfile.InSuite(r.Path) || matchesAny(configFiles, path.Base(r.Path)) {
			settings = append(settings, r.Path)
		}
	}
	task.Commands = []string{command}
	own := Compare(task)
	for _, r := range own.Restorations {
		if !slices.Contains(general, r) {
			reached = append(reached, r.Path)
		}
	}
	reach := reachOf(task.Commands, task.Base)
	for _, file := range task.Changed {
		_, runs := reach.programs[file]
		if runs || reach.settings[file] != "" || slices.ContainsFunc(splitWords(command), func(word string) bool { return path.Clean(word) == file }) {
			reached = append(reached, file)
		}
	}
	return append(reached, own.Used...), settings
}
