package mergegate

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"sluice/mergegate/machine"
	"sluice/session/holder"
	"sluice/worktree"
)

// Two runs of a check that starts a server on a fixed port can't both listen, and the one that
// loses may test the other's server. This file finds such ports, and the names of unix sockets,
// which count as ephemeral ports do, since a program may have made one up.

var noAddress machine.Address

const (
	portsSearched   = 16 // of one run's, the longest-lived, that are looked for in its files
	portsRemembered = 4  // and that are compared with its next run's; among more, two would be equal by chance
)

// site is where a command runs, with all the places in which a port's number can be written.
type site struct {
	key       string   // of its history
	firstPort int      // of its own range
	text      string   // the command and its variables
	ownNames  []string // what only this worktree's sockets have in their names
	scratch   *worktree.Scratch
	found     *foundPorts
	files     sharedPlaces
	record    string // the file of its leftovers
	trusted   bool   // the plan lets it run beside others unseen
	followed  bool   // by another command of its sequence
	unwatched bool   // it runs again alone, because the watch may have failed it
	repeated  bool   // it runs again alone, after a run that may have met another
}

func (b *checkWorktree) ownNames(env []string) []string {
	var names []string
	for _, dir := range []string{b.scratch.Dir, b.scratch.GitDir(), b.tempDir()} {
		resolved, _ := filepath.EvalSymlinks(dir)
		names = append(names, dir+"/", cmp.Or(resolved, dir)+"/")
	}
	for port := range portsEach {
		names = append(names, strconv.Itoa(b.ports.first+port))
	}
	for _, variable := range env {
		if name, ok := strings.CutPrefix(variable, "COMPOSE_PROJECT_NAME="); ok && name != "" {
			names = append(names, name)
		}
	}
	return names
}

// owns reports whether no other worktree can want an address. A relative path is taken to be in the worktree.
func (s site) owns(a machine.Address) bool {
	if a.Path == "" {
		return s.firstPort <= a.Port && a.Port < s.firstPort+portsEach
	}
	return a.Path[0] != '/' && a.Path[0] != '@' || s.hasOwnName(a.Path)
}

func (s site) hasOwnName(path string) bool {
	return slices.ContainsFunc(s.ownNames, func(name string) bool { return strings.Contains(path, name) })
}

// isFixed is what can be said of an address that was asked for by name, without a search of the files.
func (s site) isFixed(a machine.Address) bool {
	return !s.owns(a) && (a.Path == "" || strings.Contains(s.text, a.Path))
}

// foundPorts is what has been found out about one execution, by itself or by its peers.
type foundPorts struct {
	sync.Mutex
	written map[machine.Address]bool
	use     portUse
	closed  bool // the worktree has passed to other commands, and use is final
}

// listener is a socket that began to listen during an execution.
type listener struct {
	machine.Address
	own         bool // a process of the execution has it; otherwise it may be a container's, or closed too soon to tell
	first, last time.Time
}

// portWatch is the listening sockets as last seen. Its lock comes before the pool's.
type portWatch struct {
	sync.Mutex
	known map[uint64]*listener
}

// watchPorts gives each new listener to the execution that has it, or to all if none does.
func (p *pool) watchPorts() {
	w := &p.ports
	w.Lock()
	defer w.Unlock()
	sockets, now := machine.Listeners(), time.Now()
	running, trees := p.started()
	var open []map[uint64]bool
	if len(trees) > 0 && slices.ContainsFunc(sockets, func(s machine.Listener) bool { return w.known[s.ID] == nil }) {
		for _, usage := range holder.Observe(trees...) {
			open = append(open, machine.SocketsOf(usage.Pids))
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	known := make(map[uint64]*listener, len(sockets))
	for _, socket := range sockets {
		l := w.known[socket.ID]
		if l == nil {
			owner := slices.IndexFunc(open, func(ids map[uint64]bool) bool { return ids[socket.ID] })
			l = &listener{Address: socket.Address, own: owner >= 0, first: now}
			for _, lease := range p.leases {
				if e := lease.running; e != nil && (l.own && e == running[owner] || !l.own && l.Path == "" && !isGatePort(l.Port)) {
					e.listeners = append(e.listeners, l)
				}
			}
		}
		l.last, known[socket.ID] = now, l
	}
	w.known = known
}

// portEvidence is why a port is taken for a command's fixed one.
type portEvidence string

const (
	portChosen  portEvidence = "chosen"  // the system doesn't give it out
	portLikely  portEvidence = "likely"  // the system might have, but it is written down or was there last time
	portOutside portEvidence = "outside" // it is written down, and something outside the command opened it
)

// disprovedBy reports whether a later run, which passed with no fixed port, shows a mistake. That it
// had no server at all proves nothing about one of its own, which may have been too brief to see.
func (e portEvidence) disprovedBy(later portUse) bool {
	return e == portOutside || e == portLikely && len(later.ephemeral) > 0
}

// portUse is what an execution did with ports outside its own range.
type portUse struct {
	fixed     machine.Address
	evidence  portEvidence
	ephemeral []machine.Address // its own longest-lived ports of those that the system gives out
	all       []machine.Address // and the rest of those
}

// fixedPorts returns what an execution that has ended did with ports, and a fixed port that it or a peer had while they overlapped.
func (g *Gate) fixedPorts(ctx context.Context, e *execution) (own portUse, shared machine.Address) {
	if own = g.portUseOf(ctx, e); e.overlapped() {
		shared = own.fixed
	}
	for _, peer := range e.peers {
		if shared != noAddress {
			break
		}
		theirs := g.portUseOf(ctx, peer)
		// Two can have one name, since a server may delete another's socket to make its own.
		shared = cmp.Or(theirs.fixed, firstCommon(own.all, theirs.all))
		// With no earlier run to compare, a server that only one of two runs of a command has may be one that both wanted.
		if peer.site.key == e.site.key && len(e.before.Addresses)+len(own.ephemeral) == 0 && len(theirs.ephemeral) > 0 {
			shared = cmp.Or(shared, theirs.ephemeral[0])
		}
	}
	return own, shared
}

func firstCommon(some, others []machine.Address) machine.Address {
	if at := slices.IndexFunc(some, func(a machine.Address) bool { return slices.Contains(others, a) }); at >= 0 {
		return some[at]
	}
	return noAddress
}

// portUseOf may be asked about a peer that is still running. A port that the system might have chosen is
// fixed if the last run had it too, or if its number is written in the command, its variables or its files.
func (g *Gate) portUseOf(ctx context.Context, e *execution) portUse {
	found := e.site.found
	found.Lock()
	defer found.Unlock()
	if found.closed || found.use.evidence == portChosen {
		return found.use
	}
	var own, others []machine.Address
	listeners, overlapped := g.pool.listenersOf(e)
	for _, l := range listeners {
		switch ephemeral := l.Path != "" || machine.IsEphemeral(l.Port); {
		case l.own && !ephemeral:
			found.use = portUse{fixed: l.Address, evidence: portChosen}
			return found.use
		case l.own && !slices.Contains(own, l.Address):
			own = append(own, l.Address)
		case !l.own && (overlapped || !ephemeral):
			others = append(others, l.Address)
		}
	}
	found.use = portUse{all: own, ephemeral: own[:min(len(own), portsRemembered)]}
	if found.use.fixed = firstCommon(found.use.ephemeral, e.before.Addresses); found.use.fixed == noAddress {
		found.use.fixed = e.site.firstWritten(ctx, slices.Concat(own[:min(len(own), portsSearched)], others[:min(len(others), portsSearched)]))
	}
	if found.use.evidence = portOutside; slices.Contains(own, found.use.fixed) {
		found.use.evidence = portLikely
	}
	return found.use
}

// listenersOf returns those outside the execution's own range, the longest-lived first.
func (p *pool) listenersOf(e *execution) (listeners []listener, overlapped bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// If the kernel has told of a bind to port 0, it has also told of each port that was asked for. Among the
	// hundreds that the system may give a test suite, one is often another run's too, or written somewhere.
	toldAll := slices.Contains(e.sockets(), anyPort)
	for _, l := range e.listeners {
		if chosenBySystem := toldAll && l.own && l.Path == "" && machine.IsEphemeral(l.Port); !chosenBySystem && !e.site.owns(l.Address) {
			listeners = append(listeners, *l)
		}
	}
	for _, address := range e.bound() {
		if !e.site.owns(address) {
			listeners = append(listeners, listener{Address: address, own: true})
		}
	}
	slices.SortStableFunc(listeners, func(a, b listener) int { return cmp.Compare(b.last.Sub(b.first), a.last.Sub(a.first)) })
	return listeners, e.overlapped()
}

// firstWritten returns the first of the addresses that is written at the site, if any is. The caller holds the lock of s.found.
func (s site) firstWritten(ctx context.Context, addresses []machine.Address) machine.Address {
	written, byText := s.found.written, map[string]machine.Address{}
	var texts []string
	for _, a := range addresses {
		if _, searched := written[a]; !searched && utf8.ValidString(a.Path) {
			text := cmp.Or(strings.Trim(a.Path, "@"), strconv.Itoa(a.Port)) // an abstract name starts with NUL, and may be padded with it
			texts, byText[text], written[a] = append(texts, regexp.QuoteMeta(text)), a, false
		}
	}
	if len(texts) > 0 {
		// Not a part of a name, a hash or a decimal fraction.
		pattern := `(^|[^0-9A-Za-z._]|-p)(` + strings.Join(texts, "|") + `)($|[^0-9A-Za-z])`
		files, err := s.scratch.Grep(context.WithoutCancel(ctx), pattern)
		for _, match := range regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(s.text+"\n"+files, -1) {
			written[byText[match[2]]] = true
		}
		if err != nil {
			written[addresses[0]] = true // better one run too many
		}
	}
	for _, a := range addresses {
		if written[a] {
			return a
		}
	}
	return noAddress
}

// close comes when the execution has ended, before its worktree changes.
func (s site) close() {
	s.found.Lock()
	defer s.found.Unlock()
	s.found.closed = true
}
