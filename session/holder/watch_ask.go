package holder

import "path/filepath"

// Change is a watched call that is about to change a file, or to connect to a server.
type Change struct {
	File    string // as in Tree.Files
	Use     FileUse
	Private bool // it makes the file for its owner alone, and fails if the name is taken, as mktemp(1) does
	Opens   bool // so the answer may be Relay
	Locks   bool // a relayed file, where a lock would exclude nobody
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
	// AllowForNow is AllowAll for a name that Leftovers is to mark as provisional.
	AllowForNow
	// Ignore is AllowAll for names that Leftovers need not have.
	Ignore
	// Relay is Allow for a call that opens a file only to write it. Leftovers then has the bytes that the tree adds.
	Relay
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
	allowed   map[string]Answer
}

func newAsker(tentative bool, send func(Change)) *asker {
	return &asker{
		send: send, tentative: tentative, allowed: map[string]Answer{},
		answers: make(chan Answer, 1), started: make(chan struct{}), ending: make(chan struct{}),
	}
}

func (a *asker) afterEnd() Answer {
	if a.tentative {
		return Withhold
	}
	return Allow
}

// decide is for one goroutine.
func (a *asker) decide(change Change) Answer {
	for name := change.File; len(name) > 1 && !change.Locks; name = filepath.Dir(name) {
		if answer, known := a.allowed[name]; known {
			return answer
		}
	}
	<-a.started
	select {
	case <-a.ending:
		return a.afterEnd()
	default:
	}
	a.send(change)
	select {
	case <-a.ending:
		return a.afterEnd()
	case answer := <-a.answers:
		if answer == AllowAll || answer == AllowForNow || answer == Ignore {
			a.allowed[change.File] = answer
		}
		return answer
	}
}
