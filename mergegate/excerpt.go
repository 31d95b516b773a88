package mergegate

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

var failureLine = lazy(`\bFAIL(ED|URES?)?\b|^\s*(not ok|panic:|Traceback|E {2,}|[✗✕×✖●] )|(^|: )(?i:(fatal )?error)[:\[ ]|\w+Error\b|panicked at|^\S+:\d+:\d+: `)

// Alarming reports whether a line of output is how test runners and compilers
// report a failure. It guides the eye; only the exit status decides.
func Alarming(line string) bool { return failureLine().MatchString(line[:min(len(line), 200)]) }

// Excerpt cuts a run's output down to at most n lines: the first failure, which
// may be far from the end, and the end.
func (r Run) Excerpt(n int) []string {
	const lead, widest = 3, 300
	lines := strings.Split(strings.TrimRight(r.Output, "\n"), "\n")
	if at := max(slices.IndexFunc(lines, Alarming), 0); len(lines)-n > max(at-lead, 0) && Alarming(lines[at]) {
		lines = slices.Concat(lines[max(at-lead, 0):][:n*2/3], []string{"…"}, lines[len(lines)-(n-n*2/3-1):])
	}
	lines = lines[max(len(lines)-n, 0):]
	for i, line := range lines {
		if len(line) > widest {
			lines[i] = strings.ToValidUTF8(line[:widest], "") + "…"
		}
	}
	return lines
}

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
