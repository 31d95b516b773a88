package handoff

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sluice/ownership"
	"sluice/plain"
)

// Facts is what a handoff's claims are held against.
type Facts struct {
	Worktree string
	Dir      string   // where the agent started, from the worktree's root; may be empty
	Outbox   string   // a report there counts as a file that it wrote
	Changed  []string // the task's touched paths
	Expects  []string
	Judge    *ownership.Judge // nil: the map is not checked
}

// shown bounds the paths named for one kind of problem.
const shown = 10

// Verify returns what is false in a handoff that says pass, worded for the agent.
func Verify(h Handoff, facts Facts) []string {
	if h.Status != Pass {
		return nil
	}
	var problems []string
	report := func(format string, found []string) {
		if len(found) > shown {
			found = append(found[:shown:shown], fmt.Sprintf("and %d more", len(found)-shown))
		}
		if len(found) > 0 {
			problems = append(problems, fmt.Sprintf(format, plain.Line(strings.Join(found, ", "))))
		}
	}
	report("Files names what did not change: %s. Make the change, or take it off the list.", slices.DeleteFunc(slices.Clone(h.Files), facts.changed))
	report("The task expects what does not exist: %s. Create it.", slices.DeleteFunc(slices.Clone(facts.Expects), facts.exists))
	var strays []string
	for _, name := range facts.Changed {
		if facts.Judge == nil {
			break
		}
		if ruling := facts.Judge.Judge(name); ruling.Bad {
			strays = append(strays, name+" "+strings.Replace(ruling.Reason(), "its owned paths", "your owned paths", 1))
		}
	}
	report(`The map was not kept: %s. Undo that, or ask with: sluice request PATH --reason "why".`, strays)
	return problems
}

func (f Facts) changed(claim string) bool {
	if f.inOutbox(strings.TrimPrefix(strings.TrimPrefix(claim, f.Outbox+"/"), "$SLUICE_OUTBOX/")) {
		return true
	}
	claim = strings.TrimPrefix(claim, f.Worktree+"/")
	if name, keyPos, ok := strings.Cut(claim, ":"); ok && strings.Trim(keyPos, "0123456789-:") == "" {
		claim = name
	}
	for _, claim := range []string{path.Clean(claim), path.Join(f.Dir, claim)} {
		covers := ownership.Matcher([]string{claim})
		if slices.ContainsFunc(f.Changed, func(name string) bool {
			// A name may hold what looks like a remark, and a remark may follow a name unmarked.
			spelled := plain.Line(unbreak(name))
			return spelled == claim || strings.HasPrefix(claim, spelled+" ") && !strings.ContainsAny(claim[len(spelled):], "./") ||
				strings.HasPrefix(spelled, claim+" ") || covers(name)
		}) {
			return true
		}
	}
	return false
}

func (f Facts) inOutbox(name string) bool {
	return f.Outbox != "" && filepath.IsLocal(name) && present(f.Outbox, name)
}

func (f Facts) exists(expected string) bool {
	covers := ownership.Matcher([]string{expected})
	return present(f.Worktree, expected) || len(f.Changed) == 0 && f.inOutbox(expected) ||
		slices.ContainsFunc(f.Changed, func(name string) bool { return covers(name) && present(f.Worktree, name) })
}

func present(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}
