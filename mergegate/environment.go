package mergegate

import (
	"errors"
	"hash/crc32"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"sluice/plan/isolate"
	"sluice/worktree"
)

func environment(env []string, more ...string) []string {
	if env == nil {
		env = os.Environ()
	}
	return slices.Concat(worktree.Scrub(env), more)
}

// environment returns the variables of a command in the worktree, and the names of
// those in env that pointed at other code.
func (b *checkWorktree) environment(v Verdict, env []string) (own, redirected []string, err error) {
	// A command such as "git diff main" must see this task's work alone, also on a predicted base.
	if err := b.scratch.SetBranch(v.Branch, v.Base); err != nil {
		return nil, nil, err
	}
	tasks := filepath.Join(filepath.Dir(b.gate.dir), "worktrees", "*")
	return isolate.Worktree{
		Dir: b.scratch.Dir, Others: []string{b.repo.Root, b.repo.Checkout, tasks}, Storage: b.dir, Owner: b.dir + "\x00" + v.Task,
	}.Apply(environment(env,
		"CI=true", "SLUICE_BASE="+string(v.Base), "SLUICE_PORT="+strconv.Itoa(b.ports.first), "PWD="+b.scratch.Dir,
		"POETRY_VIRTUALENVS_PATH="+b.poetryDir(),
		"UV_LINK_MODE=copy", // through a hard link, a check's write would reach uv's cache and every later install
	))
}

// portLease is ten ports that were free. Listening on the eleventh keeps every
// other gate on this machine off them.
type portLease struct {
	first int
	guard net.Listener
}

const lowestPort, portBlocks, portsEach = 18000, 180, 10 // agents have 20000 and up

func isGatePort(port int) bool {
	return lowestPort <= port && port < lowestPort+portBlocks*(portsEach+1)
}

func leasePorts(owner string) portLease {
	const lowest, blocks, size = lowestPort, portBlocks, portsEach
	start := int(crc32.ChecksumIEEE([]byte(owner)) % blocks)
	for i := range blocks {
		first := lowest + (start+i)%blocks*(size+1)
		guard, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(first+size)))
		if err != nil {
			continue
		}
		if portsFree(first, size) {
			return portLease{first, guard}
		}
		guard.Close()
	}
	return portLease{first: lowest + start*(size+1)} // nothing can listen here, so no check will either
}

func portsFree(first, count int) bool {
	for port := first; port < first+count; port++ {
		for _, host := range []string{"127.0.0.1", "::1"} {
			probe, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
			if errors.Is(err, syscall.EADDRINUSE) {
				return false
			} else if err == nil {
				probe.Close()
			}
		}
	}
	return true
}

func (l portLease) release() {
	if l.guard != nil {
		l.guard.Close()
	}
}
