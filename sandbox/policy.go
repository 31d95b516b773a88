// Package sandbox has the kernel keep a process tree from writing outside a few paths.
//
// New works out the Policy, and Policy.ForkExec starts a program under it. A process
// that is already inside can put one command under a second, tighter layer with
// Confinement.Enter. Both guard against slips, not against an attacker.
package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// EnvWrite is the user's variable for more writable paths, separated as in PATH. No
// repository can set it, so unlike the plan's paths these are opened whatever they hold.
const EnvWrite = "SLUICE_SANDBOX_WRITE"

// Spec describes the work that a policy is for.
type Spec struct {
	Env []string // names the home, the temporary directory and the toolchains' caches
	// Own is writable even inside Closed: the worktree, its git directory, the outbox.
	Own []string
	// Extra is writable, less what is Closed: a CLI's state, and the plan's paths, which may start with "~".
	Extra []string
	// Closed is the user's checkouts and git directory, and Sluice's state.
	Closed []string
	// TempDir becomes TMPDIR if the usual one can't be opened.
	TempDir string
	// NoToolchains leaves out the caches other than XDG_CACHE_HOME.
	NoToolchains bool
}

// Policy says where a process tree may write. A nil Policy is no sandbox.
type Policy struct {
	Write   []string `json:"write"`              // files and directories that exist, with no link in their paths
	TempDir string   `json:"temp_dir,omitempty"` // set if TMPDIR has to change

	closed closedSet
	gradle bool
}

// New returns the policy for a spec. It makes the directories that are missing, since a rule holds an inode and not a name.
func New(spec Spec) (*Policy, error) {
	env := environment(spec.Env)
	closed := newClosedSet(env.home(), spec.Closed)
	p := &Policy{closed: closed}
	own := slices.Clone(spec.Own)
	if temp := env.tempDir(); !closed.canOpen(resolve(temp)) || !isDir(temp) {
		p.TempDir, own = spec.TempDir, append(own, spec.TempDir)
	}
	for _, path := range own {
		if path != "" && !p.open(resolve(path), directory) {
			return nil, fmt.Errorf("can't make %s for the sandbox", path)
		}
	}
	shared := append(tempDirs(env), candidate{env.locate("$XDG_CACHE_HOME"), directory})
	if !spec.NoToolchains {
		shared, p.gradle = append(shared, caches(env, spec.Own)...), inUse(gradleSigns, env, spec.Own)
	}
	for _, c := range shared {
		if path := resolve(c.path); c.path != "" && closed.canOpen(path) {
			p.open(path, c.create)
		}
	}
	for _, path := range UserPaths(spec.Env) {
		p.open(resolve(path), directory)
	}
	return p.With(spec.Extra...), nil
}

// With returns a policy that also opens these paths, as Spec.Extra does. Of a nil policy it returns nil.
func (p *Policy) With(paths ...string) *Policy {
	if p == nil {
		return nil
	}
	var parts []string
	for _, path := range paths {
		if path = (environment{"HOME=" + p.closed.home}).expand(path); filepath.IsAbs(path) {
			parts = append(parts, p.closed.subtractFrom(resolve(path))...)
		}
	}
	return p.WithOwn(parts...)
}

// WithOwn is With for paths that are opened even inside Sluice's state, as Spec.Own does.
func (p *Policy) WithOwn(paths ...string) *Policy {
	if p == nil {
		return nil
	}
	wider := *p
	wider.Write = slices.Clone(p.Write)
	for _, path := range paths {
		wider.open(resolve(path), directory)
	}
	return &wider
}

// UserPaths returns the paths that EnvWrite names in env.
func UserPaths(env []string) (paths []string) {
	for _, path := range filepath.SplitList(environment(env).get(EnvWrite)) {
		if path = environment(env).expand(path); filepath.IsAbs(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// creation is what to make where nothing is.
type creation int

const (
	nothing creation = iota
	directory
	emptyFile
)

// open makes a path writable, and reports whether it exists.
func (p *Policy) open(path string, create creation) bool {
	if !exists(path) {
		switch create {
		case directory:
			_ = os.MkdirAll(path, 0o700)
		case emptyFile:
			if file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o644); err == nil {
				file.Close()
			}
		case nothing:
		}
		if !exists(path) {
			return false
		}
	}
	if !withinAny(path, p.Write) {
		p.Write = append(p.Write, path)
	}
	return true
}

// Allows reports whether a write to an absolute path would go through.
func (p *Policy) Allows(path string) bool {
	return p == nil || withinAny(path, devices) || withinAny(resolve(path), p.Write)
}

// Environ returns env with the temporary directory that the policy allows.
func (p *Policy) Environ(env []string) []string {
	if p == nil {
		return env
	}
	// Gradle's daemon would build for other tasks and for the user, inside the sandbox of whoever started it.
	const noDaemon = "-Dorg.gradle.daemon=false"
	if options := environment(env).get("GRADLE_OPTS"); p.gradle && !strings.Contains(options, noDaemon) {
		env = environment(env).set("GRADLE_OPTS", strings.TrimSpace(options+" "+noDaemon))
	}
	// zsh makes a here-document's file by TMPPREFIX, whatever TMPDIR says.
	if prefix := cmp.Or(environment(env).get("TMPPREFIX"), "/tmp/zsh"); !p.Allows(prefix) {
		env = environment(env).set("TMPPREFIX", filepath.Join(cmp.Or(p.TempDir, environment(env).tempDir()), "zsh"))
	}
	if p.TempDir == "" {
		return env
	}
	changed := environment(env).set("TMPDIR", p.TempDir)
	for _, name := range tempVariables {
		if dir := changed.get(name); dir != "" && !p.Allows(dir) {
			changed = changed.set(name, p.TempDir)
		}
	}
	return changed
}

// closedSet is the directories that no shared path may expose.
type closedSet struct {
	home string
	dirs []string
}

func newClosedSet(home string, dirs []string) closedSet {
	c := closedSet{}
	if home != "" {
		c.home = resolve(home)
	}
	for _, dir := range dirs {
		if dir != "" {
			c.dirs = append(c.dirs, resolve(dir))
		}
	}
	return c
}

// covers reports whether path is closed. A checkout that holds the whole home, as one of dotfiles does, doesn't close its caches.
func (c closedSet) covers(path string) bool {
	return slices.ContainsFunc(c.dirs, func(dir string) bool { return path == dir || within(path, dir) && !within(c.home, dir) })
}

// canOpen reports whether a path can be writable without exposing the home or anything closed.
func (c closedSet) canOpen(path string) bool {
	return !c.covers(path) && !within(c.home, path) && !holdsAny(path, c.dirs)
}

// subtractFrom returns as much of path as is not closed. Landlock has no rule for an
// exception, so a directory that holds something closed gives way to its other entries.
func (c closedSet) subtractFrom(path string) []string {
	if c.covers(path) {
		return nil
	}
	return allExcept(path, c.dirs)
}

// Closes reports whether a path from this user's plan stays closed for lying in the checkout.
func Closes(checkout, path string) bool {
	env := environment(os.Environ())
	return newClosedSet(env.home(), []string{checkout}).covers(resolve(env.expand(path)))
}
