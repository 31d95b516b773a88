package holder

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// Watch asks for a record of what a tree uses that other processes can use too.
type Watch struct {
	Sockets bool
	// Files are the real paths under which files are watched, which takes a sandbox. With any, System V's objects are watched too.
	Files  []string
	Except []string
	// Probes adds stat(2) and its like to the calls on files.
	Probes bool
	// Tentative withholds the changes that come after Tree.Stop or the command's exit, when Command.Ask is no longer called.
	// Only such a tree may get the answer Relay.
	Tentative bool
	// Record, if not empty, is the file that gets the tree's Leftovers before Tree.Done.
	Record string
}

func (watch Watch) covers(path string) bool {
	holds := func(dir string) bool {
		rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
		return ok && (rest == "" || rest[0] == '/')
	}
	return slices.ContainsFunc(watch.Files, holds) && !slices.ContainsFunc(watch.Except, holds)
}

// SocketUse is an address that a process of a tree tried to bind or to connect to.
type SocketUse struct {
	Bind bool
	Host string // empty for this machine's loopback, and for any address
	Port int    // 0 in a bind that leaves the choice to the system
	Path string // of a unix socket; it starts with @ if the name is abstract

	Program string // that connects to a port
}

// FileUse is a set of things that a tree tried to do with a file.
type FileUse uint8

// The uses of a file.
const (
	Reads FileUse = 1 << iota
	Lists
	Appends
	Updates  // it opens the file for writing, or makes it, and keeps what is in it
	Replaces // it empties the file, or puts another in its place
	Removes
	Probes // it learns whether the name is there
	Makes  // a name that was not there

	Writes  = Appends | Updates | Replaces
	Changes = Writes | Removes
)

// Disturbance is how far the watch itself may have changed what a tree did.
type Disturbance uint8

// The disturbances, from the least.
const (
	Undisturbed Disturbance = iota
	// CallMayHaveFailed can explain a failure. A signal came while a bind or a connect waited to be watched, or an io_uring was refused.
	CallMayHaveFailed
	// CallFailed can explain a success too. A program that doesn't restart calls may have got an
	// EINTR, which none expects of a call on a file, or one was kept from starting a watch of its own.
	CallFailed
)

// filesWatched bounds the memory that one tree's record takes.
const filesWatched = 250_000

// sighting is one thing that the holder has seen a tree do.
type sighting struct {
	Socket      *SocketUse
	File        string
	Use         FileUse
	Missed      bool // there was something that it could not see
	Disturbance Disturbance
}

// sightings is all that the holder has reported so far.
type sightings struct {
	sync.Mutex
	sockets     []SocketUse
	files       map[string]FileUse
	missed      bool
	disturbance Disturbance
}

func (s *sightings) add(seen sighting) {
	s.Lock()
	defer s.Unlock()
	switch {
	case seen.Missed:
		s.missed = true
	case seen.Disturbance != Undisturbed:
		s.disturbance = seen.Disturbance
	case seen.Socket != nil:
		s.sockets = append(s.sockets, *seen.Socket)
	case s.files == nil:
		s.files = map[string]FileUse{seen.File: seen.Use}
	default:
		s.files[seen.File] |= seen.Use
	}
}

// CatchUp returns once Sockets and Files have all that the tree has done before the call. They lag on a busy machine.
func (t *Tree) CatchUp() {
	t.echoing.Lock()
	defer t.echoing.Unlock()
	if t.ended() {
		return
	}
	t.send(echo)
	select {
	case <-t.echoes:
	case <-t.done:
	}
}

// Sockets lists each use so far once.
func (t *Tree) Sockets() []SocketUse {
	t.seen.Lock()
	defer t.seen.Unlock()
	return slices.Clone(t.seen.sockets)
}

// Files returns the uses so far by real path. An object that is not a file has a description in place of a path.
func (t *Tree) Files() map[string]FileUse {
	t.seen.Lock()
	defer t.seen.Unlock()
	return maps.Clone(t.seen.files)
}

// UseOf is one entry of Files.
func (t *Tree) UseOf(path string) FileUse {
	t.seen.Lock()
	defer t.seen.Unlock()
	return t.seen.files[path]
}

// Disturbance returns the greatest so far.
func (t *Tree) Disturbance() Disturbance {
	t.seen.Lock()
	defer t.seen.Unlock()
	return t.seen.disturbance
}

// Missed reports that Sockets and Files may lack something that Command.Watch asked for.
func (t *Tree) Missed() bool {
	t.seen.Lock()
	defer t.seen.Unlock()
	return t.seen.missed
}
