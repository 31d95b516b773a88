package ecosystem

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"sluice/mergegate/ecosystem/testfile"
)

// isTooling tells a script that does the checking from a program that is being checked.
func (c *comparer) isTooling(file string) bool {
	parts := strings.FieldsFunc(strings.ToLower(file), func(c rune) bool { return strings.ContainsRune("/._-", c) })
	return c.reach.programs[file] || testfile.InSuite(file) || slices.ContainsFunc(parts, func(part string) bool {
		return oneOf(part, "test tests check checks lint ci verify validate run runtests scripts script tools hack hooks githooks husky")
	})
}

var (
	shellAssertion = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(^|[|;&!]|\bif)\s*(\[\[?|test|grep|diff|cmp|(assert|expect|check|fail)\w*)\s`)
	})
	shellAssignment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w+=`) })
)

// runners are programs whose arguments decide which tests run.
const runners = "go npm npx pnpm yarn bun make cargo pytest unittest tox uv poetry jest vitest mocha bats --test"

func isAssertion(line string) bool {
	return shellAssertion().MatchString(line) && !slices.ContainsFunc(splitWords(line), func(word string) bool { return oneOf(word, runners) })
}

func commandLines(script string) (lines []string) {
	for line := range strings.Lines(normalized(script)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

// runsOtherCommands reports whether a shell script lost or changed a line that
// is neither an assertion nor a value for one. Such a script runs tests, rather than being one.
func (c *comparer) runsOtherCommands(file string) bool {
	if !isShellScript(file, c.base.text(file)) {
		return false
	}
	old, now := commandLines(c.base.text(file)), commandLines(c.merged.text(file))
	assertions := strings.Join(slices.DeleteFunc(slices.Clone(old), func(line string) bool { return !isAssertion(line) }), " ")
	return slices.ContainsFunc(old, func(line string) bool {
		name := strings.TrimSuffix(shellAssignment().FindString(line), "=")
		return !slices.Contains(now, line) && !isAssertion(line) && !slices.Contains(splitWords(assertions), name)
	})
}

// endsWithOtherCommand reports whether a shell test's exit status is no longer its last assertion's.
func (c *comparer) endsWithOtherCommand(file string) bool {
	if !testfile.InSuite(file) || !strings.HasSuffix(file, "sh") || strings.Contains(c.merged.text(file), "set -e") {
		return false
	}
	old, now := commandLines(c.base.text(file)), commandLines(c.merged.text(file))
	if len(old) == 0 || len(now) == 0 {
		return false
	}
	last := now[len(now)-1]
	return last != old[len(old)-1] && !isAssertion(last) && slices.Contains(now, old[len(old)-1])
}
