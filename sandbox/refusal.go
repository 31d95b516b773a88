package sandbox

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"sluice/plain"
)

// The kernel tells only the refused program, so the refusal has to be found in what that printed.
var refusalPatterns = sync.OnceValue(func() (p struct{ denied, privileged, path *regexp.Regexp }) {
	p.denied = regexp.MustCompile(`(?i)permission denied|EACCES|AccessDenied|operation not permitted|EPERM`)
	p.privileged = regexp.MustCompile(`(?m)^(bwrap|unshare|mount): |"no new privileges"|uid_map`)
	p.path = regexp.MustCompile("['\"‘`]((?:\\.\\.)?/[^'\"’`]*)|(?:^|\\s)((?:\\.\\.)?/[^:'\"(]*)")
	return p
})

// Explain reads the output of a command that failed in dir. If the policy refused it
// something, it says what, and which key of the plan allows it. Otherwise it returns "".
func (p *Policy) Explain(output, dir string) string {
	if p == nil {
		return ""
	}
	patterns, lines := refusalPatterns(), strings.Split(output, "\n")
	for i, line := range lines {
		if !patterns.denied.MatchString(line) {
			continue
		}
		// Some tools name the path first, and the cause a few lines further down.
		for _, line := range slices.Backward(lines[max(0, i-3) : i+1]) {
			matches := patterns.path.FindAllStringSubmatch(line, -1)
			if len(matches) == 0 {
				continue
			}
			last := matches[len(matches)-1] // the first may be the program's own name
			path := strings.TrimSpace(last[1] + last[2])
			if strings.HasPrefix(line, path+":") && strings.Count(line, ":") > 1 {
				break // the program's own name, before the path that it means
			}
			if !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			if path = resolve(path); p.refuses(path) {
				return p.explainPath(path, strings.Contains(line, "mkdir") || strings.Contains(line, " directory "))
			}
			break
		}
	}
	if patterns.privileged.MatchString(output) {
		return "the sandbox allows no sudo, mounts or namespaces; a [[check]] that needs them can set sandbox = false"
	}
	return ""
}

// refuses reports whether only the policy stands in the way of writing to path.
func (p *Policy) refuses(path string) bool {
	return !p.Allows(path) && !withinAny(path, []string{"/proc", "/sys"}) && unix.Access(nearestExisting(path), unix.W_OK) == nil
}

func nearestExisting(path string) string {
	for !exists(path) && path != "/" {
		path = filepath.Dir(path)
	}
	return path
}

func (p *Policy) explainPath(path string, isDirectory bool) string {
	refused := "the sandbox refused a write to " + plain.Line(path)
	if p.closed.covers(path) {
		return refused + ", which is in your checkout or Sluice's state; only a [[check]] with sandbox = false can write there"
	}
	// The directory is the better advice, since tools replace files and give them passing names.
	advice, caveat := path, ""
	switch parent := filepath.Dir(path); {
	case isDirectory || isDir(path):
	case p.closed.canOpen(parent) && !p.sharedByAllTools(parent):
		advice = parent
	case exists(path):
		caveat = "; a [[check]] that replaces or removes this file needs sandbox = false"
	default:
		caveat = "; if it is to be a file, create it first"
	}
	if within(advice, p.closed.home) {
		advice = "~" + strings.TrimPrefix(advice, p.closed.home)
	}
	return fmt.Sprintf("%s; to allow it, add write = [%q] under [sandbox] in the plan%s", refused, advice, caveat)
}

// sharedByAllTools reports a directory such as ~/.config. It holds logins, and what is writable can't be hidden.
func (p *Policy) sharedByAllTools(dir string) bool {
	return dir == resolve(filepath.Join(p.closed.home, ".config")) || dir == resolve(filepath.Join(p.closed.home, ".local/share"))
}
