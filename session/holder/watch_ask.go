package holder

import "path/filepath"

// Change is a watched call that is about to change a file, or to connect to a server.
type Change struct {
	File    string // as in Tree.Files
	Use     FileUse
	Private bool // it makes the file for its owner alone, and fails if the name is taken, as mktemp(1) does
	Socket  *SocketUse
}

// Answer decides a Change.
type Answer uint8

// The answers.
const (
	// Withhold leaves the call waiting until the tree is stopped. A refusal might be taken for a result, and be remembered.
	Withhold Answer = iota
	Allow
	// AllowAll also allows every later change of that file, or of any below it.
	AllowAll
)

// message is an answer as the control pipe carries it.
func (a Answer) message() controlMsg { return firstAnswer + controlMsg(a) }

// asker is the holder's side of Command.Ask.
type asker struct {
	send      func(Change)
	answers   chan Answer
	started   chan struct{} // closed once send may be called
	ending    chan struct{} // closed once no answer will come
	tentative bool
	allowed   map[string]bool
}

func newAsker(tentative bool, send func(Change)) *asker {
	return &asker{
		send: send, tentative: tentative, allowed: map[string]bool{},
		answers: make(chan Answer, 1), started: make(chan struct{}), ending: make(chan struct{}),
	}
}

// allows is for one goroutine.
func (a *asker) allows(change Change) bool {
	for name := change.File; len(name) > 1; name = filepath.Dir(name) {
		if a.allowed[name] {
			return true
		}
	}
	<-a.started
	select {
	case <-a.ending:
		return !a.tentative
	default:
	}
	a.send(change)
	select {
	case <-a.ending:
		return !a.tentative
	case answer := <-a.answers:
		if answer == AllowAll {
			a.allowed[change.File] = true
		}
		return answer != Withhold
	}
}
