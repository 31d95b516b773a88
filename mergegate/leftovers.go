package mergegate

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sluice/session/holder"
)

// The holder writes down what each watched command has left outside its worktree. Such a record is kept for as long as the gate may
// have to take something back: until the command's sequence has ended, or until its provisional data has become real.

// leftovers is the record of one execution. Its file has the name "ATTEMPT.COMMAND.RANDOM", with the command's history key.
type leftovers struct {
	file string
	holder.Leftovers
}

func (g *Gate) leftoversDir() string { return filepath.Join(g.dir, "leftovers") }

// newRecord returns the file for a command that is about to start.
func (b *checkWorktree) newRecord(key string) string {
	if b.attemptID == "" {
		b.attemptID = rand.Text()
		_ = os.MkdirAll(b.gate.leftoversDir(), 0o700)
	}
	return filepath.Join(b.gate.leftoversDir(), b.attemptID+"."+key+"."+rand.Text())
}

func readLeftovers(file string) leftovers { return leftovers{file, holder.ReadLeftovers(file)} }

func (l leftovers) attemptID() string {
	id, _, _ := strings.Cut(filepath.Base(l.file), ".")
	return id
}

func (l leftovers) historyKey() string {
	return strings.TrimPrefix(filepath.Ext(strings.TrimSuffix(l.file, filepath.Ext(l.file))), ".")
}

// provisional returns the part that a speculative run has left.
func (l leftovers) provisional() leftovers {
	l.Made = slices.DeleteFunc(slices.Clone(l.Made), func(m holder.Made) bool { return !m.Provisional })
	return l
}

// noteLeftovers comes after each command. One that was cut off gives up its locks before any other can need them.
func (b *checkWorktree) noteLeftovers(e *execution, cutOff bool) {
	if e.site.record == "" {
		return
	}
	left := readLeftovers(e.site.record)
	if b.gate.provisional.ended(e, left.provisional()); cutOff {
		b.gate.removeLocks([]leftovers{left})
	}
	if e.effects.obstacle != "" { // such as its new version of the log
		var names []string
		for _, made := range left.Made {
			if e.effects.temporary[made.Path] && made.Unchanged() {
				names = append(names, made.Path)
			}
		}
		holder.RemoveNames(names)
	}
	if !left.Empty() {
		b.left = append(b.left, left)
	}
}

// keepLeftovers comes when the commands so far have all had their chance to clean up.
func (b *checkWorktree) keepLeftovers() {
	for _, left := range b.left {
		if left.provisional().Empty() { // otherwise provisionalData deletes it
			_ = os.Remove(left.file)
		}
	}
	b.left = nil
	b.gate.provisional.sweep()
}

// abandonLeftovers comes when a sequence has ended early, or its result doesn't count.
func (b *checkWorktree) abandonLeftovers(early bool) {
	if early {
		b.gate.removeLocks(b.left)
	}
	b.gate.provisional.abandon(b.attemptID)
	b.keepLeftovers()
	b.attemptID = ""
}

// recoverLeftovers does the same for the commands of an earlier process, whose holders have ended by now.
func (g *Gate) recoverLeftovers() {
	g.recovered.Do(func() {
		entries, _ := os.ReadDir(g.leftoversDir())
		var all []leftovers
		for _, entry := range entries {
			all = append(all, readLeftovers(filepath.Join(g.leftoversDir(), entry.Name())))
		}
		g.removeLocks(all)
		for _, left := range all {
			g.provisional.adopt(left.provisional())
		}
	})
}

// removeLocks deletes what commands have made and would have removed at their end. Whatever may be data stays.
func (g *Gate) removeLocks(all []leftovers) {
	if len(all) == 0 {
		return
	}
	var names []string
	removed := g.history.removedNames()
	for _, left := range all {
		lock := "" // the directory that the next names may be in
		for _, made := range left.Made {
			isLock := removed[made.Path] || made.Bare && (made.LookedFor || hasLockName(made.Path))
			if inLock := lock != "" && isBelow(made.Path, lock); (isLock || inLock) && made.Unchanged() && !made.InUse() {
				if names = append(names, made.Path); !inLock {
					lock = made.Path
				}
			}
		}
	}
	holder.RemoveNames(names)
}

func isBelow(path, dir string) bool { return strings.HasPrefix(path, dir+"/") }

// lockNames matches "lock" and "app.pid", but not "blocks" or "clock".
var lockNames = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[^A-Za-z])(?i:lock|lck|pid|mutex)|[a-z]Lock`) })
