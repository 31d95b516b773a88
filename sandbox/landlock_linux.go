package sandbox

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"syscall"

	"sluice/safe"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought what Sluice uses.
const (
	abiRename  = 2 // Linux 5.19; before it, every rename between directories is refused
	abiScopes  = 6 // Linux 6.12
	abiSockets = 9 // Linux 7.1
)

const (
	fileWrites = ll.AccessFSWriteFile | ll.AccessFSTruncate
	dirWrites  = fileWrites | ll.AccessFSRefer | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeDir | ll.AccessFSMakeReg |
		ll.AccessFSMakeSym | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeChar | ll.AccessFSMakeBlock
)

func probe() Support {
	abi, err := ll.LandlockGetABIVersion()
	switch {
	case errors.Is(err, syscall.EOPNOTSUPP):
		return Support{Reason: "Landlock is switched off in this kernel; add it to the lsm= boot option"}
	case err != nil:
		return Support{Reason: "this kernel or container has no Landlock, which needs Linux 5.19"}
	case abi < abiRename:
		return Support{Reason: "this kernel's Landlock is too old; it needs Linux 5.19"}
	}
	// go-landlock uses nothing newer than version 5 on a kernel whose signal scope is faulty.
	const signalScopeFixed = 1 << 1
	errata, err := ll.LandlockGetErrata()
	scopes := abi >= abiScopes && err == nil && errata&signalScopeFixed != 0
	return Support{Usable: true, Mechanism: fmt.Sprint("Landlock ", abi), Signals: scopes, Hiding: true, Sockets: scopes && abi >= abiSockets}
}

// ForkExec is syscall.ForkExec with the child under the policy. The caller stays outside.
//
// Landlock binds a thread and its children, so a thread is given up to start the child, which saves
// starting a program in between. It never ends, because the child's parent-death signal is tied to it.
func (p *Policy) ForkExec(path string, argv []string, attr *syscall.ProcAttr) (pid int, err error) {
	if p == nil {
		return syscall.ForkExec(path, argv, attr)
	}
	err = p.inside(func() (err error) {
		pid, err = syscall.ForkExec(path, argv, attr)
		return err
	}, nil)
	return pid, err
}

// Start is cmd.Start with the child under the policy. The command can't have a parent-death signal.
func (p *Policy) Start(cmd *exec.Cmd) error {
	if p == nil {
		return cmd.Start()
	}
	started := make(chan struct{})
	defer close(started)
	return p.inside(cmd.Start, started)
}

// inside calls start on a thread that is under the policy, and that ends when release is closed.
func (p *Policy) inside(start func() error, release <-chan struct{}) error {
	result := make(chan error, 1)
	safe.Go("the sandbox's thread", func() {
		runtime.LockOSThread() // with no unlock, Go ends the thread along with the goroutine
		if unix.Gettid() == unix.Getpid() {
			// The first thread can't end, and signals to this process are checked against it.
			defer runtime.UnlockOSThread()
			result <- p.inside(start, release)
			return
		}
		result <- safe.Call("starting a sandboxed program", func() error {
			if err := p.restrictThread(); err != nil {
				return err
			}
			return start()
		})
		<-release
	})
	return <-result
}

// Exec replaces this process with a program under the policy.
func (p *Policy) Exec(path string, argv, env []string) error {
	if err := p.enter(); err != nil {
		return err
	}
	return syscall.Exec(path, argv, env)
}

// enter puts the calling goroutine under the policy, for the exec that must follow.
func (p *Policy) enter() error {
	if runtime.LockOSThread(); p == nil {
		return nil
	}
	return p.restrictThread()
}

func (p *Policy) restrictThread() error {
	var rules []landlock.Rule
	for _, path := range slices.Concat(p.Write, devices) {
		access := landlock.AccessFSSet(fileWrites)
		if !slices.Contains(devices, path) && isDir(path) {
			access = dirWrites
		}
		rules = append(rules, landlock.PathAccess(access, path).IgnoreIfMissing())
	}
	return restrictThread(landlock.Config{HandledAccessFS: dirWrites, Scoped: ll.ScopeSignal}, rules)
}

func (c Confinement) restrictThread(hidden, given []string) error {
	// A layer that handles any right refuses renames between directories unless it grants them.
	config := landlock.Config{HandledAccessFS: ll.AccessFSRefer | ll.AccessFSResolveUnix, Scoped: ll.ScopeAbstractUnixSocket}
	rules := []landlock.Rule{landlock.PathAccess(ll.AccessFSRefer, "/")}
	grant := func(access landlock.AccessFSSet, paths []string) {
		for _, path := range paths {
			// One that can't be opened would fail the whole set.
			if exists(path) {
				rules = append(rules, landlock.PathAccess(access, path).IgnoreIfMissing())
			}
		}
	}
	grant(ll.AccessFSResolveUnix, slices.Concat(c.Sockets, nameServices))
	if len(hidden) > 0 {
		config.HandledAccessFS |= ll.AccessFSReadFile
		grant(ll.AccessFSReadFile, slices.Concat(allExcept("/", hidden), given))
	}
	return restrictThread(config, rules)
}

// nameServices answer questions about host and user names.
var nameServices = []string{"/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb", "/run/avahi-daemon", "/var/lib/sss/pipes/nss"}

// restrictThread leaves out the rights that this kernel doesn't know, but fails where it would enforce nothing.
func restrictThread(config landlock.Config, rules []landlock.Rule) error {
	ruleset, flags, err := config.BestEffort().NewRulesetFD(rules...)
	if err == nil && ruleset < 0 {
		err = errors.New(Probe().Reason)
	}
	if err == nil {
		defer unix.Close(ruleset)
		err = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	}
	if err == nil {
		err = ll.LandlockRestrictSelf(ruleset, flags)
	}
	if err != nil {
		return fmt.Errorf("can't set up the sandbox: %w", err)
	}
	return nil
}
