package ecosystem

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Cargo finds tests in two places where no test function changes: in documentation, and through "mod" lines.
var rustPatterns = sync.OnceValue(func() (p struct{ module, item, word *regexp.Regexp }) {
	p.module = regexp.MustCompile(`(?m)^([ \t]*)(?:#\[[^\]]*\]\s*(?://.*\s*)*)*(?:pub(?:\([^)]*\))? )?mod (\w+);`)
	p.item = regexp.MustCompile(`^(?:(?:pub(?:\([^)]*\))?|async|unsafe|const|extern(?: "\w+")?)\s+)*` +
		`((?:fn|struct|enum|trait|type|mod|const|static|macro_rules!)\s+\w+)`)
	p.word = regexp.MustCompile(`\w+`)
	return p
})

// compareRust restores what the comparison of test functions can't see. It builds on that comparison's restoration.
func (c *comparer) compareRust(file string) {
	if !c.base.has(file) || !c.merged.has(file) {
		return
	}
	restore := func(text string) (string, string) {
		text, dropped := c.restoreModules(file, text)
		text, undocumented := restoreDoctests(c.base.text(file), text, c.removedItems)
		if dropped != "" {
			return text, "no longer compiles the tests of the module " + dropped
		} else if undocumented != "" {
			return text, "deletes or skips the doctest of " + undocumented
		}
		return text, ""
	}
	if at := slices.IndexFunc(c.Restorations, func(r Restoration) bool { return r.Path == file }); at >= 0 {
		r := &c.Restorations[at]
		r.Narrow.Text, _ = restore(r.Narrow.Text)
		r.Wide.Text, _ = restore(r.Wide.Text)
	} else if text, what := restore(c.merged.text(file)); what != "" {
		c.Restorations = append(c.Restorations, Restoration{Path: file, What: what, Narrow: Version{Text: text}, Wide: Version{Text: text}})
	}
}

// restoreModules declares again, as the base did, each module whose file is still there with tests in it.
func (c *comparer) restoreModules(file, text string) (restored, first string) {
	modules := rustPatterns().module
	conditions := func(statement string) int {
		return strings.Count(statement, "cfg(") - strings.Count(statement, "cfg(test)")
	}
	for _, old := range modules.FindAllStringSubmatch(c.base.text(file), -1) {
		statement, nested, name := old[0], old[1] != "", old[2]
		now := slices.DeleteFunc(modules.FindAllStringSubmatch(text, -1), func(other []string) bool { return other[2] != name })
		kept := slices.ContainsFunc(now, func(other []string) bool { return conditions(other[0]) <= conditions(statement) })
		switch {
		case nested, kept, !c.moduleHasTests(path.Join(moduleDir(file), name)):
			continue
		case len(now) > 0:
			text = strings.Replace(text, now[0][0], statement, 1)
		case strings.Contains(text, "mod "+name+" {"), c.declaredElsewhere(file, name):
			continue
		default:
			text += "\n" + statement + "\n"
		}
		if first == "" {
			first = name
		}
	}
	return text, first
}

// moduleDir is where the modules that a file declares have their files.
func moduleDir(file string) string {
	if oneOf(path.Base(file), "lib.rs main.rs mod.rs build.rs") || oneOf(path.Base(path.Dir(file)), "tests bin examples benches") {
		return path.Dir(file)
	}
	return strings.TrimSuffix(file, ".rs")
}

func (c *comparer) moduleHasTests(module string) bool {
	if !c.merged.has(module+".rs") && !c.merged.has(module+"/mod.rs") {
		return false
	}
	for file := range c.merged.IDs {
		if (file == module+".rs" || strings.HasPrefix(file, module+"/")) && strings.Contains(c.merged.text(file), "test]") {
			return true
		}
	}
	return false
}

// declaredElsewhere reports a module that another root of its directory has, as lib.rs beside main.rs, or that has a new name.
func (c *comparer) declaredElsewhere(parent, name string) bool {
	for other := range c.merged.IDs {
		if path.Ext(other) != ".rs" || moduleDir(other) != moduleDir(parent) {
			continue
		}
		for _, now := range rustPatterns().module.FindAllStringSubmatch(c.merged.text(other), -1) {
			if (now[2] == name || strings.Contains(now[0], `"`+name+`.rs"`)) && strings.Count(now[0], "cfg(") == strings.Count(now[0], "cfg(test)") {
				return true
			}
		}
	}
	return false
}

// findRemovedItems lists the names of the Rust functions, types and the like that the task takes out.
func (c *comparer) findRemovedItems() map[string]bool {
	removed := map[string]bool{}
	for i, tree := range []Tree{c.base, c.merged} {
		for _, file := range c.changed {
			if path.Ext(file) != ".rs" {
				continue
			}
			for _, d := range docComments(tree.text(file)) {
				if d.item != fileItem {
					removed[strings.Fields(d.item)[1]] = i == 0
				}
			}
		}
	}
	return removed
}

const fileItem = "the file"

// docComment is the documentation of one item, or of the file.
type docComment struct {
	item, text string
	start      int // of the text, or of the item if it has none
}

func docComments(source string) (all []docComment) {
	var current docComment
	at, openBrackets := 0, 0
	for line := range strings.Lines(source + "\n\n") {
		trimmed := strings.TrimSpace(line)
		isDoc := strings.HasPrefix(trimmed, "///") || strings.HasPrefix(trimmed, "//!")
		if current.item != "" && !strings.HasPrefix(trimmed, "//!") {
			all, current = append(all, current), docComment{}
		}
		if current.text == "" {
			current.start = at
		}
		switch at += len(line); {
		case isDoc:
			if current.text = source[current.start:min(at, len(source))]; trimmed[2] == '!' {
				current.item = fileItem
			}
		case trimmed == "" || strings.HasPrefix(trimmed, "//"):
			openBrackets = 0
		case trimmed[0] == '#' || openBrackets > 0:
			openBrackets = max(0, openBrackets+strings.Count(line, "[")-strings.Count(line, "]"))
		default:
			if item := rustPatterns().item.FindStringSubmatch(trimmed); item != nil {
				current.item = item[1]
				all = append(all, current)
			}
			current = docComment{}
		}
	}
	return all
}

// examples returns each fenced block of the documentation, with its fences.
func (d docComment) examples() (all []string) {
	var open string
	for line := range strings.Lines(d.text) {
		isFence := strings.HasPrefix(strings.TrimLeft(line, " \t/!"), "```")
		if isFence && open != "" {
			all, open = append(all, open+line), ""
		} else if isFence || open != "" {
			open += line
		}
	}
	return all
}

// strength adds up the examples that rustdoc runs. One that is expected to fail counts for half.
func (d docComment) strength() (sum int) {
	for _, example := range d.examples() {
		fence, _, _ := strings.Cut(example, "\n")
		worth := 2
		for _, word := range rustPatterns().word.FindAllString(fence, -1) {
			switch {
			case oneOf(word, "should_panic compile_fail"):
				worth = min(worth, 1)
			case !oneOf(word, "rust standalone_crate test_harness") && !strings.HasPrefix(word, "edition") && !strings.HasPrefix(word, "E0"):
				worth = 0
			}
		}
		sum += worth
	}
	return sum
}

// without leaves out the examples that use one of the names.
func (d docComment) without(names func() map[string]bool) docComment {
	for _, example := range d.examples() {
		if slices.ContainsFunc(rustPatterns().word.FindAllString(example, -1), func(word string) bool { return names()[word] }) {
			d.text = strings.Replace(d.text, example, "", 1)
		}
	}
	return d
}

// restoreDoctests gives each item that is still there its old documentation, if that ran more examples.
// An example may go with an item that it uses.
func restoreDoctests(old, text string, removed func() map[string]bool) (restored, first string) {
	if !strings.Contains(old, "```") {
		return text, ""
	}
	before, after := docComments(old), docComments(text)
	if !slices.ContainsFunc(after, func(d docComment) bool { return d.item == fileItem }) {
		after = slices.Insert(after, 0, docComment{item: fileItem})
	}
	named := func(all []docComment, item string) (same []docComment, tests int) {
		for _, d := range all {
			if d.item == item {
				same, tests = append(same, d), tests+d.strength()
			}
		}
		return same, tests
	}
	for _, now := range slices.Backward(after) {
		olds, had := named(before, now.item)
		nows, has := named(after, now.item)
		// Several types can have a method of one name. If their number has changed, they can't be paired.
		if has >= had || len(olds) != len(nows) {
			continue
		}
		if was := olds[slices.Index(nows, now)].without(removed); was.strength() > now.strength() {
			text, first = text[:now.start]+was.text+text[now.start+len(now.text):], now.item
		}
	}
	return text, first
}
