package sandbox

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"syscall"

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
	return restrictThread(landlock.Config{HandledAccessFS: dirWrites, Scoped: ll.ScopeSignal}, rules, nil)
}

func (c Confinement) restrictThread(hidden, given []string) error {
	// A layer that handles any right refuses renames between directories unless it grants them.
	config := landlock.Config{HandledAccessFS: ll.AccessFSRefer | ll.AccessFSResolveUnix, Scoped: ll.ScopeAbstractUnixSocket}
	rules := []landlock.Rule{landlock.PathAccess(ll.AccessFSRefer, "/")}
	for _, path := range slices.Concat(c.Sockets, nameServices) {
		// One that can't be opened would fail the whole set.
		if exists(path) {
			rules = append(rules, landlock.PathAccess(ll.AccessFSResolveUnix, path).IgnoreIfMissing())
		}
	}
	if len(hidden) == 0 {
		return restrictThread(config, rules, nil)
	}
	config.HandledAccessFS |= ll.AccessFSReadFile
	return restrictThread(config, rules, slices.Concat(allExcept("/", hidden), given))
}

// allowReading adds its rules directly, since there may be thousands, and passes over a path that can't be opened.
func allowReading(ruleset int, paths []string) error {
	for _, path := range paths {
		fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		err = ll.LandlockAddPathBeneathRule(ruleset, &ll.PathBeneathAttr{ParentFd: fd, AllowedAccess: ll.AccessFSReadFile}, 0)
		if _ = unix.Close(fd); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// nameServices answer questions about host and user names.
var nameServices = []string{"/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb", "/run/avahi-daemon", "/var/lib/sss/pipes/nss"}

// restrictThread leaves out the rights that this kernel doesn't know, but fails where it would enforce nothing.
func restrictThread(config landlock.Config, rules []landlock.Rule, readable []string) error {
	ruleset, flags, err := config.BestEffort().NewRulesetFD(rules...)
	if err == nil && ruleset < 0 {
		err = errors.New(Probe().Reason)
	}
	if err == nil {
		defer unix.Close(ruleset)
		err = errors.Join(allowReading(ruleset, readable), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	}
	if err == nil {
		err = ll.LandlockRestrictSelf(ruleset, flags)
	}
	if err != nil {
		return fmt.Errorf("can't set up the sandbox: %w", err)
	}
	return nil
}
