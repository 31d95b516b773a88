package ecosystem

import (
	"path"
	"slices"
	"strings"
)

// dropsPackages reports whether a change takes code that is still there out of what a check of all packages covers.
func (c *comparer) dropsPackages(file string) bool {
	switch path.Base(file) {
	case "go.mod":
		return !c.base.has(file) && c.hadGoTestsUnder(path.Dir(file)) || c.gainsLine(file, "ignore")
	case "go.work":
		return c.losesLine(file)
	case "pnpm-workspace.yaml":
		return c.losesLine(file) || c.gainsLine(file, `- "!`, `- '!`)
	case "package.json":
		return !c.merged.has(file) && c.merged.hasUnder(path.Dir(file))
	}
	return false
}

func (c *comparer) hadGoTestsUnder(dir string) bool {
	return dir != "." && slices.ContainsFunc(c.base.named("*_test.go"), func(file string) bool { return strings.HasPrefix(file, dir+"/") })
}

// startsNewPackage reports whether a file tells a new package how to compile or find its tests, which no check of the base's covers.
func (c *comparer) startsNewPackage(file string) bool {
	dir := path.Dir(file)
	return matchesAny(packageSettings, path.Base(file)) && dir != "." && c.merged.has(dir+"/package.json") && !c.base.hasUnder(dir)
}

var packageSettings = strings.Fields("tsconfig*.json jsconfig.json jest.config.* vite.config.* vitest.config.* playwright.config.* .mocharc*")

// gainsLine reports whether the task adds a line that starts with one of the prefixes.
func (c *comparer) gainsLine(file string, prefixes ...string) bool {
	old := c.base.text(file)
	for line := range strings.Lines(c.merged.text(file)) {
		line = strings.TrimSpace(line)
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) }) && !strings.Contains(old, line) {
			return true
		}
	}
	return false
}

// losesLine reports whether the task takes a directory out of a workspace file's list.
func (c *comparer) losesLine(file string) bool {
	now := splitWords(c.merged.text(file))
	return slices.ContainsFunc(splitWords(c.base.text(file)), func(word string) bool {
		dir, _, _ := strings.Cut(word, "*")
		return !slices.Contains(now, word) && dir != "" && c.merged.hasUnder(path.Clean(dir))
	})
}
