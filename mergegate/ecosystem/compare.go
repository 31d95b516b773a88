package ecosystem

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode"

	"sluice/mergegate/ecosystem/testfile"
)

// Task is a change to compare with its base.
type Task struct {
	Commands     []string // of the checks and hooks
	Base, Merged Tree
	Changed      []string
	NotRun       map[string]bool // files with moved tests that the checks turned out not to run
}

// Version is a file's text, or its absence.
type Version struct {
	Text   string
	Absent bool
}

// Restoration undoes what a task does, in one file, to the definition of a
// check or to the tests that the base has.
type Restoration struct {
	Path string
	Line int
	What string // reads on from the path, as in "skips TestSum"
	// Narrow keeps all of the task's other edits to the file. Wide is nearer to
	// the base, for when the narrow one doesn't hold together. Both undo the change.
	Narrow, Wide Version
}

// Comparison is what a task does to its checks.
type Comparison struct {
	Restorations []Restoration
	// Moved are the files that tests went from or to. The wide restorations need them as the base has them.
	Moved []string
	// Unproven are the files that took tests in, and that the checks may not run.
	Unproven []string
	// Used are the scripts that the checks run and the task changes, and the files that they name and it adds.
	Used []string
}

type comparer struct {
	base, merged Tree
	changed      []string
	reach        *reach
	targets      func() []string // as commandTargets lists them
	removedItems func() map[string]bool
	Comparison
}

// Compare finds the changes through which a task could pass without working.
// New code, new or updated tests, versions and dependencies are none of them.
func Compare(task Task) Comparison {
	c := &comparer{base: task.Base, merged: task.Merged, changed: task.Changed, reach: reachOf(task.Commands, task.Base)}
	c.targets, c.removedItems = sync.OnceValue(c.commandTargets), sync.OnceValue(c.findRemovedItems)
	named := splitWords(strings.Join(task.Commands, " "))
	var tests []testfile.Change
	for _, file := range c.changed {
		if c.compareDefinition(file) {
			continue
		}
		if !c.base.has(file) && !testfile.InSuite(file) && slices.ContainsFunc(named, func(word string) bool { return path.Clean(word) == file }) {
			c.Used = append(c.Used, file)
		}
		_, runs := c.reach.programs[file]
		script := runs && c.isTooling(file)
		switch {
		case script && (!testfile.InSuite(file) || c.runsOtherCommands(file)) || c.endsWithOtherCommand(file):
			if c.restoreWhole(file, "changes a script that the checks run") {
				c.Used = append(c.Used, file)
			}
		case script || testfile.IsSource(file) || c.isPytestPlugin(file):
			if !c.wasRenamed(file) || testfile.Parses(file) {
				tests = append(tests, testfile.Change{
					Path: file, Old: c.base.text(file), New: c.merged.text(file), Deleted: !c.merged.has(file), Script: script,
				})
			}
		case testfile.InSuite(file) && !c.merged.has(file) && !c.wasRenamed(file) && !oneOf(path.Ext(file), ".md .rst"):
			c.restoreWhole(file, "deletes test data")
		}
	}
	weakenings, moves := testfile.Compare(tests, testfile.Options{NotRun: task.NotRun, Vanished: c.vanished()})
	for _, w := range weakenings {
		c.Restorations = append(c.Restorations, Restoration{w.Path, w.Line, w.What, Version{Text: w.Spliced}, Version{Text: w.Whole}})
	}
	for _, change := range tests {
		if path.Ext(change.Path) == ".rs" {
			c.compareRust(change.Path)
		}
	}
	for file := range task.NotRun {
		moves = append(moves, testfile.Move{From: file, To: file})
	}
	for _, move := range moves {
		// In Rust the code under test would move back too.
		if testfile.InSuite(move.From) && testfile.InSuite(move.To) {
			c.Moved = append(c.Moved, move.From, move.To)
		}
		if move.Unproven {
			c.Unproven = append(c.Unproven, move.To)
		}
	}
	slices.Sort(c.Moved)
	slices.Sort(c.Unproven)
	slices.SortFunc(c.Restorations, func(a, b Restoration) int { return strings.Compare(a.Path, b.Path) })
	c.Moved, c.Unproven = slices.Compact(c.Moved), slices.Compact(c.Unproven)
	return c.Comparison
}

// isPytestPlugin leaves out a plugin that the project publishes, since that is its code under test.
func (c *comparer) isPytestPlugin(file string) bool {
	if path.Ext(file) != ".py" || !testfile.IsPytestPlugin(c.merged.text(file)) {
		return false
	}
	_, published, _ := strings.Cut(c.base.text("pyproject.toml")+c.base.text("setup.cfg")+c.base.text("setup.py"), "pytest11")
	module := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(file, "src/"), ".py"), "/__init__")
	words := strings.FieldsFunc(published, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'=:,`, r) })
	return !c.base.has(file) || !slices.Contains(words, strings.ReplaceAll(module, "/", "."))
}

// MayDefineCheck reports whether a file is, by its name, a test or a part of what a check means.
func MayDefineCheck(file string) bool {
	name := path.Base(file)
	return testfile.IsSource(file) && testfile.InSuite(file) || matchesAny(configFiles, name) || matchesAny(makefileNames, name) ||
		oneOf(name, "pytest.ini tox.ini setup.cfg")
}

func (c *comparer) restoreWhole(file, what string) (differs bool) {
	old := Version{Text: c.base.text(file), Absent: !c.base.has(file)}
	if differs = old.Absent || !c.merged.has(file) || normalized(old.Text) != normalized(c.merged.text(file)); differs {
		c.Restorations = append(c.Restorations, Restoration{Path: file, What: what, Narrow: old, Wide: old})
	}
	return differs
}

func normalized(text string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(text, bom), "\r\n", "\n"))
}

// compareDefinition reports whether file is a kind that defines checks.
func (c *comparer) compareDefinition(file string) bool {
	name, isNew := path.Base(file), !c.base.has(file)
	if strings.Contains("/"+file, "/testdata/") || strings.Contains("/"+file, "/fixtures/") {
		return false
	}
	if isNew && c.shadowedTarget(file) != "" {
		return c.restoreWhole(file, "has the name of the target "+c.shadowedTarget(file)+", so make may skip it")
	}
	if isNew && c.startsNewPackage(file) {
		return true
	}
	switch restoreKeys, decide := c.settingsFor(file); {
	case restoreKeys != nil:
		c.restoreSettings(file, restoreKeys, decide)
	case oneOf(name, ".gitignore .ignore") && c.reach.mentions(ignoreReaders):
		c.compareIgnoreFile(file)
	case name == "__init__.py" && !c.merged.has(file) && testfile.InSuite(file) && c.merged.hasUnder(path.Dir(file)) &&
		c.reach.mentions("unittest manage.py"):
		c.restoreWhole(file, "is deleted, so unittest no longer looks in its directory")
	case matchesAny(configFiles, name), c.reach.settings[file] != "" && name != ".gitignore",
		matchesAny([]string{"vite.config.*"}, name) && c.reach.mentions("vitest") && c.changesViteTests(file):
		c.restoreWhole(file, "changes the settings of a test runner or linter")
	case isNew && slices.Contains(shadows, file):
		c.restoreWhole(file, "takes the place of a part of Python's test runner")
	case oneOf(name, "justfile Justfile .justfile") && c.reach.mentions("just"),
		strings.HasPrefix(name, "Taskfile.") && c.reach.mentions("task"):
		c.restoreWhole(file, "changes the recipes that the checks run")
	case oneOf(name, ".yarnrc pnpm-workspace.yaml") && c.gainsLine(file, "script-shell", `"script-shell`, "scriptShell", "nodeOptions"):
		c.restoreWhole(file, "changes how package scripts are run")
	case c.dropsPackages(file):
		c.restoreWhole(file, "changes which packages the checks cover")
	case matchesAny(makefileNames, name) && c.reach.usesMake():
		c.compareMakefile(file)
	default:
		return false
	}
	return true
}

func (c *comparer) restoreSettings(file string, restoreKeys format, decide policy) {
	old := c.base.text(file)
	text, keys := restoreKeys(old, c.merged.text(file), decide)
	// Even an empty pytest.ini hides the settings in every other file.
	if strings.Contains(path.Base(file), "pytest.") && !c.base.has(file) && c.hasPytestSettings(path.Dir(file)) {
		c.restoreWhole(file, "takes the place of pytest's settings")
		return
	}
	if len(keys) == 0 {
		return
	}
	if keys[0] == nil || !c.merged.has(file) {
		c.restoreWhole(file, "changes the settings of the checks")
		return
	}
	var names []string
	for _, key := range keys[:min(len(keys), 3)] {
		names = append(names, strings.TrimPrefix(strings.Join(key, "."), "."))
	}
	what := "changes " + strings.Join(names, ", ")
	if len(keys) > len(names) {
		what += fmt.Sprintf(" and %d more", len(keys)-len(names))
	}
	last := keys[0][len(keys[0])-1]
	c.Restorations = append(c.Restorations, Restoration{file, c.lineOf(file, last), what, Version{Text: text}, Version{Text: text}})
}

func (c *comparer) hasPytestSettings(dir string) bool {
	return slices.ContainsFunc([]string{"pyproject.toml", "tox.ini", "setup.cfg"}, func(name string) bool {
		text := c.base.text(path.Join(dir, name))
		return strings.Contains(text, "[tool.pytest") || strings.Contains(text, "pytest]")
	})
}

// lineOf finds the first new line that starts with a key.
func (c *comparer) lineOf(file, key string) int {
	old, number := c.base.text(file), 0
	for line := range strings.Lines(c.merged.text(file)) {
		if number++; strings.HasPrefix(strings.TrimLeft(line, " \t\""), key) && !strings.Contains(old, line) {
			return number
		}
	}
	return 0
}

func (c *comparer) compareMakefile(file string) {
	if !c.base.has(file) {
		// make reads the first of these that there is.
		order := makefileNames[:3]
		if at := slices.Index(order, path.Base(file)); at >= 0 &&
			slices.ContainsFunc(order[at+1:], func(name string) bool { return c.base.has(path.Join(path.Dir(file), name)) }) {
			c.restoreWhole(file, "takes the place of the makefile")
			return
		}
		if !oneOf(path.Ext(file), ".mk .mak .make") {
			return
		}
	}
	if text, what := c.restoreMakefile(file); what != "" {
		wide := Version{Text: c.base.text(file), Absent: !c.base.has(file)}
		c.Restorations = append(c.Restorations, Restoration{Path: file, What: what, Narrow: Version{Text: text}, Wide: wide})
	}
}

// changesViteTests looks at a file that mostly configures the build.
func (c *comparer) changesViteTests(file string) bool {
	_, before, _ := strings.Cut(c.base.text(file), "test:")
	_, after, _ := strings.Cut(c.merged.text(file), "test:")
	return before != after
}

// wasRenamed reports whether a deleted file lives on in its directory, under another name of the same kind.
func (c *comparer) wasRenamed(file string) bool {
	if c.merged.has(file) {
		return false
	}
	return slices.ContainsFunc(c.changed, func(other string) bool {
		return !c.base.has(other) && c.merged.IDs[other] == c.base.IDs[file] && path.Dir(other) == path.Dir(file) &&
			nameShape(other) == nameShape(file)
	})
}

// nameShape is the part of a file's name that a runner's pattern is likely to look at.
func nameShape(file string) string {
	name := path.Base(file)
	stem := strings.TrimSuffix(name, path.Ext(name))
	return fmt.Sprint(path.Ext(name), strings.HasPrefix(stem, "test"), strings.HasSuffix(stem, "test"), name[0] == '.' || name[0] == '_')
}

// vanished returns a test of whether the task takes a name out of the code.
func (c *comparer) vanished() func(string) bool {
	endsName := func(c rune) bool { return c != '_' && !unicode.IsLetter(c) && !unicode.IsDigit(c) }
	names := func(tree Tree) func() map[string]bool {
		return sync.OnceValue(func() map[string]bool {
			found := map[string]bool{}
			for _, file := range c.changed {
				if testfile.Parses(file) && !testfile.InSuite(file) {
					for name := range strings.FieldsFuncSeq(tree.text(file), endsName) {
						found[name] = true
					}
				}
			}
			return found
		})
	}
	before, after := names(c.base), names(c.merged)
	return func(name string) bool { return before()[name] && !after()[name] }
}
