package worktree

import (
	"slices"
	"strings"

	"sluice/plain"
)

// reflogEntry is one move of a ref, whose message is "action: detail".
type reflogEntry struct {
	from, to       OID
	email          string
	action, detail string
}

// reflog reads the moves of a ref in the task's git directory, the oldest first.
func (t *Tree) reflog(ref string) (entries []reflogEntry) {
	const limit = 16 << 20
	text, _ := plain.ReadFile(t.file("logs/"+ref), limit, 0)
	for line := range strings.Lines(string(text)) {
		move, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if fields := strings.Fields(move); len(fields) > 1 && isHash(fields[0]) && isHash(fields[1]) {
			e := reflogEntry{from: OID(fields[0]), to: OID(fields[1])}
			_, e.email, _ = strings.Cut(move, "<")
			e.email, _, _ = strings.Cut(e.email, ">")
			e.action, e.detail, _ = strings.Cut(message, ": ")
			entries = append(entries, e)
		}
	}
	return entries
}

func isHash(text string) bool { return len(text) >= 40 && strings.Trim(text, "0123456789abcdef") == "" }

func (e reflogEntry) command() string {
	command, _, _ := strings.Cut(e.action, " ")
	return command
}

// isFetch is for an entry of a remote-tracking ref. The action is the command line, whichever command that was.
func (e reflogEntry) isFetch() bool {
	return slices.Contains([]string{"fast-forward", "forced-update", "storing head", "storing ref"}, e.detail)
}

// mayCreate is for an entry of HEAD. It is false where git is known to have gone to a commit that was there already,
// and for a sync.
func (e reflogEntry) mayCreate() bool {
	switch e.command() {
	case "checkout", "reset", "branch":
		return false
	case "sluice":
		return e.detail != "sync"
	case "merge", "pull", "rebase":
		if strings.HasSuffix(e.action, ")") { // a step of a rebase, whose detail may be a commit's subject
			return !slices.Contains([]string{"(start)", "(finish)", "(abort)"}, e.action[strings.LastIndex(e.action, " ")+1:])
		}
		return !strings.HasPrefix(strings.ToLower(e.detail), "fast-forward")
	}
	return true
}

// rewrites is for an entry of HEAD. It is true of a move that can leave in the files what it takes out of the history.
func (e reflogEntry) rewrites() bool {
	return e.command() == "reset" || strings.HasSuffix(e.action, "(amend)") || strings.HasSuffix(e.action, "(start)")
}

// brought is for an entry of HEAD that a merge, a pull, a rebase or a reset made. It names what that took in, as a revision.
func (e reflogEntry) brought() string {
	switch {
	case strings.HasPrefix(e.detail, "Merge made by"):
		return string(e.to) + "^2"
	case e.mayCreate() || strings.HasSuffix(e.action, "(finish)") || strings.HasSuffix(e.action, "(abort)"):
		return ""
	}
	return string(e.to)
}
