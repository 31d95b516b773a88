package mergegate

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/mergegate/machine"
	"sluice/session/holder"
)

// A side effect is a change that outlasts a run, in a place that another run can find: a file under a fixed name, or
// a server. Few can be undone safely. So a speculative run, which would not happen if trees took turns, ends before its first.
// What it may do instead is in provisional.go.

// ErrWaitsForTurn ends a speculative judgment whose commands have side effects. It is no verdict.
var ErrWaitsForTurn = errors.New("its commands change data outside their worktree, so they wait for the task's turn")

// speculating is false once the task has reached the head of the queue.
func (b *checkWorktree) speculating() bool { return b.endSpeculation != nil && b.rank() != Awaited }

// waitsForTurn reports a job that is known to have side effects, or that can't be kept from having one.
func (b *checkWorktree) waitsForTurn(j job) bool {
	if j.isolated || b.gate.blindTo(j) != "" {
		return !b.gate.trusts(j)
	}
	return !b.watchesFiles(j) || b.gate.history.sharesState(j) || b.gate.history.of(j.historyKey()).SideEffect.found()
}

// sideEffects are those of one execution. Only its guard uses them until it has ended.
type sideEffects struct {
	first     sharedState
	server    bool
	altered   bool            // a file that was there before, which it may yet put back
	files     map[string]bool // those below a directory here are not listed
	logs      map[string]bool // the files that it has added lines to
	temporary map[string]bool
	searches  int

	provisional    *provisionalEntry // nil unless it began as a speculative one
	obstacle       string            // provisional data that it was about to change
	passedObstacle bool              // and did, since it had a server to clean up or a file to put back
}

func newSideEffects() *sideEffects {
	return &sideEffects{files: map[string]bool{}, logs: map[string]bool{}, temporary: map[string]bool{}}
}

// guardSideEffects returns what decides each change that an execution is about to make, or nil if they are not watched.
func (b *checkWorktree) guardSideEffects(e *execution, env []string) func(holder.Change) holder.Answer {
	if !e.site.files.watched {
		return nil
	}
	expected, atStart := b.expected, b.gate.pool.serversFor(e)
	return func(change holder.Change) holder.Answer {
		<-e.launched
		effect, answer := sharedState{File: change.File}, holder.AllowAll
		sought := slices.Contains(e.before.Sought, change.File)
		switch {
		case change.Socket != nil:
			effect, answer = b.gate.pool.serverOf(e, *change.Socket, env, atStart), holder.Allow
		case change.Locks: // also if its turn has come since it opened the file
			b.gate.provisional.rejectOwn(e, change.File)
			return holder.Withhold
		case e.site.files.belongsToTool(change.File):
			return holder.Ignore
		case b.gate.provisional.obstructs(e, change):
			return b.stopAtObstacle(e)
		case e.effects.files[filepath.Dir(change.File)]:
			return holder.AllowAll
		case !sought && e.makesTemporary(change):
			if !b.speculating() {
				e.effects.temporary[change.File] = true
				return holder.AllowAll
			}
			b.gate.provisional.add(e, change.File, false)
			return holder.AllowForNow
		case leavesNoData(change):
			return holder.Allow
		case !sought && addsLines(change) && (!b.speculating() || canRelay(change) && e.mayLogTo(change.File)):
			if e.effects.logs[change.File] = true; !b.speculating() {
				return holder.Allow
			}
			b.gate.provisional.add(e, change.File, true)
			return holder.Relay
		}
		if !effect.found() {
			return answer
		} else if b.speculating() {
			b.endSpeculation(ErrWaitsForTurn)
			return holder.Withhold
		}
		if effect.File != "" && change.Use&holder.Makes == 0 && !e.effects.files[effect.File] {
			e.effects.altered = true
		}
		if e.effects.add(effect); !effect.Web && (effect.File == "" || expected.habit.mayCleanUp(e, change)) {
			b.cleanup.begin(effect.File, expected.limit)
			return holder.Allow // the same lock may be taken again
		}
		return answer
	}
}

// stopAtObstacle ends an execution before it changes provisional data, unless it would then leave data of its own, or lose the user's.
func (b *checkWorktree) stopAtObstacle(e *execution) holder.Answer {
	switch {
	case b.speculating():
		b.endSpeculation(ErrWaitsForTurn)
	case e.effects.server || e.effects.altered:
		e.effects.passedObstacle = true
		return holder.Allow
	default:
		e.tree.Stop()
	}
	return holder.Withhold
}

func (s *sideEffects) add(effect sharedState) {
	if !s.first.found() {
		s.first = effect
	}
	if effect.File != "" {
		s.files[effect.File] = true
	} else if !effect.Web {
		s.server = true
	}
}

// serverOf returns the server that a running execution is about to connect to, unless it is the execution's own or keeps no data.
func (p *pool) serverOf(e *execution, use holder.SocketUse, env []string, atStart map[machine.Address]bool) sharedState {
	address := machine.Address{Port: use.Port, Path: use.Path}
	switch {
	case downloaders().MatchString(use.Program):
	case isWeb(use, env):
		return sharedState{Server: address, Host: use.Host, Web: true}
	case use.Host == "" && use.Path == "" && machine.IsEphemeral(use.Port) && !atStart[address]: // a test may have thousands
	case use.Host == "" && slices.Contains(e.bound(), address):
	case e.reaches(use, p.serversFor(e)):
		return sharedState{Server: address, Host: use.Host}
	}
	return sharedState{}
}

// leavesNoData reports a write to a pipe, and a call that will find no file.
func leavesNoData(change holder.Change) bool {
	info, err := os.Lstat(change.File)
	if err != nil {
		_, err := os.Lstat(filepath.Dir(change.File)) // "mkdir -p" may try the deepest directory first
		return filepath.IsAbs(change.File) && (change.Use&holder.Makes == 0 || err != nil)
	}
	return change.Use&holder.Removes == 0 && info.Mode().Type() == os.ModeNamedPipe
}

func hasLockName(path string) bool {
	return lockNames().MatchString(filepath.Base(path)) && !strings.HasSuffix(path, ".log")
}

func isEmptyLock(path string) bool { return hasLockName(path) && isEmptyFile(path) }

// addsLines includes the opening of a lock file only to write it, since anything may then be put there.
func addsLines(change holder.Change) bool {
	use := change.Use &^ holder.Makes
	return use == holder.Appends || use == holder.Replaces && strings.HasSuffix(change.File, ".log") ||
		use&^holder.Writes == 0 && isEmptyLock(change.File)
}

func canRelay(change holder.Change) bool {
	if hasLockName(change.File) && change.Use != holder.Appends && !isEmptyFile(change.File) {
		return false // once it is there and empty, any run may use it
	}
	info, err := os.Lstat(change.File)
	return change.Opens && (change.Use&holder.Replaces == 0 || err != nil || info.Size() <= holder.ReplacedLimit)
}

// mayLogTo reports a file that the command's runs on a real base add to as well, and don't read. Before any such run has
// passed, that is a file which is there, or which the run at the head of the queue is about to make.
func (e *execution) mayLogTo(path string) bool {
	const headStart, pace = time.Second, 10 * time.Millisecond
	if e.effects.logs[path] || strings.HasSuffix(path, ".log") || isEmptyLock(path) || slices.Contains(e.before.Logs, path) {
		return true
	}
	for began := time.Now(); e.before.Habit == unknownHabit && time.Since(began) < headStart; time.Sleep(pace) {
		if _, err := os.Lstat(path); err == nil {
			return true
		}
	}
	return false
}

// learnEffects records those of a watched execution that was not cut off. A failed one may have stopped before some.
func (r *commandRecord) learnEffects(e *execution, passed bool) {
	effect, uses := e.effects.first, e.files()
	var logs []string
	for _, path := range slices.Sorted(maps.Keys(e.effects.logs)) {
		if uses[path]&holder.Reads == 0 || isEmptyLock(path) {
			logs = append(logs, path)
		} else if !effect.found() {
			effect = sharedState{File: path}
		}
	}
	if passed || effect.found() {
		r.SideEffect = effect
	}
	removed := e.removedNames()
	// What it read or renamed before it removed it may be the only copy of a file that it puts back.
	r.Removes = slices.DeleteFunc(withPaths(r.Removes, removed...), func(name string) bool { return uses.hasUnder(name, holder.Reads) })
	if len(removed) > 0 || e.effects.server {
		r.Habit = cleansUp
	} else if passed {
		r.Habit = leavesAll
	}
	if passed {
		r.Logs = withPaths(nil, logs...)
	}
}
