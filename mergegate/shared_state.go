package mergegate

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"

	"sluice/mergegate/machine"
	"sluice/session/holder"
)

// A check that keeps something outside its worktree, in a database or under a fixed name in /tmp, may pass on what
// the run of another tree put there. This file finds such a place.

const (
	// statelessPorts are those of SSH, DNS, time and sccache.
	statelessPorts = " 22 53 123 853 4226 "
	// statelessRemotePorts are those that a program "connects" to by UDP only to learn its route.
	statelessRemotePorts = " 9 1025 65535 "
	// statelessSockets are parts of the names of the system's services, of key agents and of build caches.
	statelessSockets = "/nscd/ /systemd/ /dbus /bus /dev/log /sss/ avahi .X11-unix wayland- pulse/ ssh gpg-agent keyring sccache daemon-socket watchman"
)

// sharedState is a place that outlasts a run. The zero value is none.
type sharedState struct {
	Server machine.Address `json:",omitzero"`
	Host   string          `json:",omitempty"` // of the server, if that is another machine
	Web    bool            `json:",omitempty"` // as in isWeb
	File   string          `json:",omitempty"` // as in holder.Tree.Files
	Unseen blindness       `json:",omitempty"` // then it may be any place
}

func (s sharedState) found() bool { return s != sharedState{} }

func (s sharedState) String() string {
	if strings.HasPrefix(s.File, "/") {
		return "the file " + s.File
	} else if s.File != "" {
		return s.File
	}
	return strings.TrimSuffix("the server on "+s.Server.String()+" of "+s.Host, " of ")
}

// blindness is why the gate can't see what a command shares. The zero value says that it can.
type blindness string

const (
	onThisSystem   blindness = "system"
	outsideSandbox blindness = "unsandboxed"
	callsMissed    blindness = "missed"
)

// knownAhead reports that the plan and the system say so before each run, whatever the last run was like.
func (b blindness) knownAhead() bool { return b == onThisSystem || b == outsideSandbox }

func (b blindness) String() string {
	return "Sluice can't see what it shares " + map[blindness]string{
		onThisSystem: "on this system", outsideSandbox: "outside the sandbox", callsMissed: "in all its processes",
	}[b]
}

func (g *Gate) blindTo(j job) blindness {
	if !holder.CanWatch {
		return onThisSystem
	} else if j.unsandboxed || !g.Sandbox.Active() {
		return outsideSandbox
	}
	return ""
}

// trusts reports whether the plan lets a job run beside others where the gate can't see what it shares.
func (g *Gate) trusts(j job) bool { return j.isolated || g.pool.plannedParallel() > 0 }

// missed reports that an execution may have shared something that the gate has not seen.
func (e execution) missed() bool {
	return !e.site.trusted && e.tree != nil && (e.tree.Missed() || !e.site.files.watched)
}

// sharedBy returns a place that a job which has ended shares with other runs. If it may have met one there, mixed says how.
func (g *Gate) sharedBy(j job, e *execution, ran interleaving, env []string) (state sharedState, mixed string) {
	own, disturbed := ran.ownFiles(), len(ran.others) > 0
	if state = g.pool.sharedServer(e, env); !state.found() {
		state.File = ran.sharedFile(own)
	}
	web := e.webService(env)
	switch last, blind := e.before.Shared.File, g.blindTo(j); {
	case state.found():
		mixed = "it used " + state.String() + " while another check ran"
	case e.site.unwatched && !j.unseen:
		return e.before.Shared, ""
	case j.unseen || !e.site.trusted && e.tree != nil && blind == "" && e.tree.Missed():
		state.Unseen = cmp.Or(blind, callsMissed)
		mixed = "another check ran meanwhile, and " + state.Unseen.String()
	case web.found() && ran.othersUsedWeb(env): // it may have been a download, so it isn't remembered yet
		mixed = "it used " + web.String() + " while another check used the web too"
	case own.touchesData() && slices.ContainsFunc(ran.others, execution.missed):
		mixed = "it used files outside its worktree while a command ran that Sluice can't watch"
	case web.found() && (e.site.repeated || e.before.Shared.Web):
		return web, ""
	case last != "" && own.changesUnder(last):
		return sharedState{File: last}, ""
	}
	if !disturbed {
		mixed = ""
	}
	return state, mixed
}

// sharedServer returns a server that an execution which has ended connected to, and that is still there.
func (p *pool) sharedServer(e *execution, env []string) sharedState {
	servers := p.serversFor(e)
	for _, use := range e.sockets() {
		if !isWeb(use, env) && e.reaches(use, servers) {
			return sharedState{Server: machine.Address{Port: use.Port, Path: use.Path}, Host: use.Host}
		}
	}
	return sharedState{}
}

// reaches reports a connection to one of the servers, or to another machine, that may keep data.
func (e *execution) reaches(use holder.SocketUse, servers map[machine.Address]bool) bool {
	address := machine.Address{Port: use.Port, Path: use.Path}
	if use.Bind || use.Host == "" && e.site.owns(address) || isStateless(use) {
		return false
	}
	info, err := os.Stat(use.Path) // its server may know it by another path
	return servers[address] || use.Host != "" || err == nil && info.Mode().Type() == os.ModeSocket && !slices.Contains(e.bound(), address)
}

// serversFor returns what listened as an execution ended. It leaves out the ephemeral ports that were
// opened since it began, because the system may have given out again one that the execution's own server had.
func (p *pool) serversFor(e *execution) map[machine.Address]bool {
	p.ports.Lock()
	defer p.ports.Unlock()
	servers := map[machine.Address]bool{}
	for _, l := range p.ports.known {
		if l.Path != "" || !machine.IsEphemeral(l.Port) || !l.first.After(e.began) {
			servers[l.Address] = true
		}
	}
	return servers
}

func isStateless(use holder.SocketUse) bool {
	if use.Path != "" {
		return slices.ContainsFunc(strings.Fields(statelessSockets), func(part string) bool { return strings.Contains(use.Path, part) })
	}
	port, stateless := strconv.Itoa(use.Port), statelessPorts
	if use.Host != "" {
		stateless += statelessRemotePorts
	}
	return strings.Contains(stateless, " "+port+" ")
}

// withoutResultCaches keeps test runners from repeating a result that they got beside another run.
func withoutResultCaches(env []string) []string {
	flags := "GOFLAGS="
	for _, variable := range env {
		if strings.HasPrefix(variable, "GOFLAGS=") {
			flags = variable + " "
		}
	}
	return append(slices.Clip(env), flags+"-count=1", "TURBO_FORCE=true", "NX_SKIP_NX_CACHE=true")
}
