package ecosystem

import (
	"path"
	"slices"
	"strings"
)

// ignoreReaders leave out the files that git ignores, even tracked ones.
const ignoreReaders = "ruff black prettier biome oxlint dprint deno"

// compareIgnoreFile takes out the new patterns that cover a tracked file.
func (c *comparer) compareIgnoreFile(file string) {
	old := strings.Split(normalized(c.base.text(file)), "\n")
	kept, first, number := "", Restoration{Path: file}, 0
	for line := range strings.Lines(c.merged.text(file)) {
		number++
		hidden := ""
		if pattern := normalized(line); !slices.Contains(old, pattern) {
			hidden = c.firstIgnored(path.Dir(file), pattern)
		}
		if hidden == "" {
			kept += line
		} else if first.Line == 0 {
			first.Line, first.What = number, "hides "+hidden+" from linters"
		}
	}
	if first.Line > 0 {
		first.Narrow, first.Wide = Version{Text: kept}, Version{Text: kept}
		c.Restorations = append(c.Restorations, first)
	}
}

// firstIgnored errs towards too much: it reads a pattern with ** as if it could start at any depth.
func (c *comparer) firstIgnored(dir, pattern string) (first string) {
	if pattern == "" || pattern[0] == '#' || pattern[0] == '!' {
		return ""
	}
	pattern = strings.TrimSuffix(strings.TrimSuffix(pattern, "/**"), "/")
	anchored := strings.Contains(pattern, "/")
	if at := strings.LastIndex(pattern, "**/"); at >= 0 {
		pattern, anchored = pattern[at+len("**/"):], false
	}
	pattern = strings.TrimPrefix(pattern, "/")
	depth := strings.Count(pattern, "/") + 1
	for file := range c.merged.paths() {
		below, inside := strings.CutPrefix(file, dir+"/")
		if !inside && dir != "." || path.Base(file)[0] == '.' || first != "" && first < file {
			continue
		}
		parts := strings.Split(below, "/")
		for start := 0; start+depth <= len(parts) && (start == 0 || !anchored); start++ {
			if matched, _ := path.Match(pattern, strings.Join(parts[start:start+depth], "/")); matched {
				first = file
			}
		}
	}
	return first
}

func phonyTargets(statements []makeStatement) (names []string) {
	for _, s := range statements {
		if s.key() == ".PHONY" {
			_, list, _ := strings.Cut(s.text, ":")
			names = append(names, splitWords(list)...)
		}
	}
	return names
}

// commandTargets lists, as paths, the reached targets that make no file and are not declared phony.
// Make skips such a target once a file or directory has its name.
func (c *comparer) commandTargets() (targets []string) {
	var phony []string
	for _, file := range c.reach.makefiles {
		phony = append(phony, phonyTargets(parseMakefile(c.merged.text(file)))...)
	}
	for _, file := range c.reach.makefiles {
		for _, s := range parseMakefile(c.base.text(file)) {
			for _, name := range s.names {
				target := path.Join(path.Dir(file), name)
				if s.rule && c.reach.needs(s) && !strings.ContainsAny(name, ".%$") && !slices.Contains(phony, name) && !c.base.holds(target) {
					targets = append(targets, target)
				}
			}
		}
	}
	return targets
}

// shadowedTarget returns the make target that a new file makes look up to date, or "".
func (c *comparer) shadowedTarget(file string) string {
	for _, target := range c.targets() {
		if strings.HasPrefix(file+"/", target+"/") {
			return path.Base(target)
		}
	}
	return ""
}
