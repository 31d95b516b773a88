package mergegate

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"sluice/mergegate/machine"
	"sluice/session/holder"
)

// A side effect is a change that outlasts a run, in a place that another run can find: a file under a fixed name, or
// a server. None can be undone safely. So a speculative run, which would not happen if trees took turns, ends before its first.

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

// sideEffects are those of one execution. Read them once it has ended.
type sideEffects struct {
	first  sharedState
	server bool
	files  map[string]time.Time // when each was first changed; those below a directory here are not listed
	logs   map[string]bool      // the files in which it seemed to leave no data
}

// guardSideEffects returns what decides each change that an execution is about to make, or nil if they are not watched.
func (b *checkWorktree) guardSideEffects(e *execution, env []string) func(holder.Change) holder.Answer {
	if !e.site.files.watched {
		return nil
	}
	cleansUp, limit := b.cleansUp, b.cleanupLimit
	return func(change holder.Change) holder.Answer {
		<-e.launched
		effect, answer := sharedState{File: change.File}, holder.AllowAll
		switch {
		case change.Socket != nil:
			effect, answer = b.gate.pool.serverOf(e, *change.Socket, env), holder.Allow
		case e.site.files.belongsToTool(change.File) || e.makesTemporary(change):
			return holder.AllowAll
		case leavesNoData(change):
			e.effects.logs[change.File] = true
			return holder.Allow
		}
		if !effect.found() {
			return answer
		} else if b.speculating() {
			b.endSpeculation(ErrWaitsForTurn)
			return holder.Withhold
		}
		if e.effects.add(effect); cleansUp || e.effects.server {
			b.cleanup.begin(limit)
		}
		return answer
	}
}

func (s *sideEffects) add(effect sharedState) {
	if !s.first.found() {
		s.first = effect
	}
	if effect.File != "" {
		s.files[effect.File] = time.Now()
	} else if !effect.Web {
		s.server = true
	}
}

// serverOf returns the server that a running execution is about to connect to, unless it is the execution's own or keeps no data.
func (p *pool) serverOf(e *execution, use holder.SocketUse, env []string) sharedState {
	address := machine.Address{Port: use.Port, Path: use.Path}
	switch {
	case downloaders().MatchString(use.Program):
	case isWeb(use, env):
		return sharedState{Server: address, Host: use.Host, Web: true}
	case use.Host == "" && slices.Contains(e.bound(), address):
	case e.reaches(use, p.serversFor(e)):
		return sharedState{Server: address, Host: use.Host}
	}
	return sharedState{}
}

// generatedNames matches the names of mktemp(1), Python and Rust, and those with a digest or a long number, such as a time.
var generatedNames = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\.tmp|tmp\.)[[:alnum:]]{6}|[0-9a-f]{12}|\d{9}`)
})

// makesTemporary reports a new name that no other run will have.
func (e *execution) makesTemporary(change holder.Change) bool {
	const shortestRandom = 6
	name := filepath.Base(change.File)
	if change.Use&holder.Makes == 0 {
		return false
	} else if change.Private && len(name) >= shortestRandom || generatedNames().MatchString(name) {
		return true
	}
	numbers := strings.FieldsFunc(name, func(r rune) bool { return r < '0' || r > '9' })
	return len(numbers) > 0 && slices.ContainsFunc(holder.Observe(e.tree)[0].Pids, func(pid int) bool {
		return slices.Contains(numbers, strconv.Itoa(pid))
	})
}

// leavesNoData reports a line for a log, a write to a pipe, the taking of a lock, and a call that will find no file.
func leavesNoData(change holder.Change) bool {
	if !filepath.IsAbs(change.File) {
		return false
	} else if change.Use&^holder.Makes == holder.Appends || strings.HasSuffix(change.File, ".log") && change.Use&holder.Reads == 0 {
		return true
	}
	info, err := os.Lstat(change.File)
	if err != nil {
		return change.Use&holder.Makes == 0
	}
	isLock := isEmptyFile(change.File) && strings.Contains(strings.ToLower(info.Name()), "lock")
	return change.Use&holder.Removes == 0 && (isLock || info.Mode().Type() == os.ModeNamedPipe)
}

// sideEffect returns the first that an execution which has ended had. A log is data too, if it was read.
func (e execution) sideEffect() sharedState {
	if e.effects.first.found() {
		return e.effects.first
	}
	uses := e.files()
	for path := range e.effects.logs {
		if info, err := os.Lstat(path); err == nil && info.Size() > 0 && uses[path]&holder.Reads != 0 {
			return sharedState{File: path}
		}
	}
	return sharedState{}
}
