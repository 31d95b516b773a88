package ecosystem

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Cargo finds tests in two places where no test function changes: in documentation, and through "mod" lines.
var rustPatterns = sync.OnceValue(func() (p struct{ module, item, idleFence *regexp.Regexp }) {
	p.module = regexp.MustCompile(`(?m)^(?:#\[.*\]\s*)*(?:pub(?:\(\w+\))? )?mod (\w+);`)
	p.item = regexp.MustCompile(`^(?:(?:pub(?:\(\w+\))?|async|unsafe|const)\s+)*((?:fn|struct|enum|trait|type|mod|const|static|macro_rules!)\s+\w+)`)
	p.idleFence = regexp.MustCompile(`\b(ignore|no_run|text|txt|toml|json|yaml|sh|bash|console|none)\b`)
	return p
})

// compareRust restores what the comparison of test functions can't see. It builds on that comparison's restoration.
func (c *comparer) compareRust(file string) {
	if !c.base.has(file) || !c.merged.has(file) {
		return
	}
	restore := func(text string) (string, string) {
		text, dropped := c.restoreModules(file, text)
		text, undocumented := restoreDoctests(c.base.text(file), text)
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
		now := modules.FindAllStringSubmatch(text, -1)
		at := slices.IndexFunc(now, func(other []string) bool { return other[1] == old[1] })
		switch {
		case at >= 0 && conditions(now[at][0]) <= conditions(old[0]), !c.moduleHasTests(file, old[1]):
			continue
		case at >= 0:
			text = strings.Replace(text, now[at][0], old[0], 1)
		case strings.Contains(text, "mod "+old[1]+" {"), c.declaredElsewhere(file, old[1]):
			continue
		default:
			text += "\n" + old[0] + "\n"
		}
		if first == "" {
			first = old[1]
		}
	}
	return text, first
}

func (c *comparer) moduleHasTests(parent, name string) bool {
	for file := range c.merged.IDs {
		for _, dir := range []string{path.Dir(parent), strings.TrimSuffix(parent, ".rs")} {
			module := path.Join(dir, name)
			if (file == module+".rs" || strings.HasPrefix(file, module+"/")) && strings.Contains(c.merged.text(file), "test]") {
				return true
			}
		}
	}
	return false
}

// declaredElsewhere reports a module that has moved between two roots of one directory, as from main.rs to lib.rs.
func (c *comparer) declaredElsewhere(parent, name string) bool {
	return slices.ContainsFunc(c.changed, func(other string) bool {
		return other != parent && path.Dir(other) == path.Dir(parent) && strings.Contains(c.merged.text(other), "mod "+name+";")
	})
}

// docComment is the documentation of one item, or of the file.
type docComment struct {
	item, text string
	start      int // of the text, or of the item if it has none
	tests      int
}

func docComments(source string) (all []docComment) {
	var current docComment
	at, fenced := 0, false
	for line := range strings.Lines(source) {
		trimmed := strings.TrimSpace(line)
		isDoc := strings.HasPrefix(trimmed, "///") || strings.HasPrefix(trimmed, "//!")
		if current.item != "" && !strings.HasPrefix(trimmed, "//!") {
			all, current = append(all, current), docComment{}
		}
		if current.text == "" {
			current.start, fenced = at, false
		}
		switch at += len(line); {
		case isDoc:
			if current.text = source[current.start:at]; trimmed[2] == '!' {
				current.item = "the file"
			}
			if info, ok := strings.CutPrefix(strings.TrimSpace(trimmed[3:]), "```"); ok {
				if fenced = !fenced; fenced && !rustPatterns().idleFence.MatchString(info) {
					current.tests++
				}
			}
		case trimmed == "" || trimmed[0] == '#' || strings.HasPrefix(trimmed, "//"):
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

// restoreDoctests gives each item that is still there its old documentation, if that ran more examples.
func restoreDoctests(old, text string) (restored, first string) {
	if !strings.Contains(old, "```") {
		return text, ""
	}
	before, after := docComments(old), docComments(text)
	if !slices.ContainsFunc(after, func(d docComment) bool { return d.item == "the file" }) {
		after = slices.Insert(after, 0, docComment{item: "the file"})
	}
	named := func(all []docComment, item string) (same []docComment, tests int) {
		for _, d := range all {
			if d.item == item {
				same, tests = append(same, d), tests+d.tests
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
		if was := olds[slices.Index(nows, now)]; was.tests > now.tests {
			text, first = text[:now.start]+was.text+text[now.start+len(now.text):], now.item
		}
	}
	return text, first
}
