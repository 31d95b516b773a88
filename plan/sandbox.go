package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sluice/sandbox"
)

// Sandbox is the plan's [sandbox] table. Its zero value is the default, and is left out of the stored plan.
type Sandbox struct {
	Enabled *bool    `toml:"enabled" json:"enabled,omitempty"`
	Write   []string `toml:"write" json:"write,omitempty"` // absolute, or starting with "~"
}

// Disabled reports whether the plan switches the sandbox off.
func (s Sandbox) Disabled() bool { return s.Enabled != nil && !*s.Enabled }

// Active reports whether agents run in a sandbox on this machine.
func (s Sandbox) Active() bool { return !s.Disabled() && sandbox.Probe().Usable }

// Unsandboxed reports whether the check asks to run outside the sandbox.
func (c Check) Unsandboxed() bool { return c.Sandbox != nil && !*c.Sandbox }

func (r *reading) validWritable(path string) error {
	if path != "~" && !strings.HasPrefix(path, "~/") && !filepath.IsAbs(path) || strings.ContainsAny(path, "*$\x00") {
		return fmt.Errorf(`%.60q can't be made writable. Give a whole path with no pattern or variable, like "~/.tool" or "/srv/data"`, path)
	}
	if sandbox.Closes(r.Sources.Root, path) {
		return fmt.Errorf("%.60q is in your checkout, which the sandbox never opens. Each task can write to its own copy", path)
	}
	return nil
}

// SandboxStatus is what is active for a plan on this machine.
type SandboxStatus struct {
	sandbox.Support
	Active bool     `json:"active"`
	Write  []string `json:"write"`         // beyond the usual paths
	Exempt []string `json:"exempt_checks"` // those with sandbox = false
}

// SandboxStatus describes the sandbox that agents would get from a user with the environment env.
func (p *Plan) SandboxStatus(env []string) SandboxStatus {
	s := SandboxStatus{Support: sandbox.Probe(), Active: p.Sandbox.Active(), Exempt: []string{}}
	s.Write = list(slices.Concat(p.Sandbox.Write, sandbox.UserPaths(env)))
	for _, check := range p.Checks {
		if check.Unsandboxed() {
			s.Exempt = append(s.Exempt, check.Name)
		}
	}
	return s
}

// Lines says it in a sentence or a few.
func (s SandboxStatus) Lines() []string {
	const unguarded = ". Agents and checks can write wherever you can, so commands need a rule or you"
	switch {
	case !s.Usable:
		return []string{"none: " + s.Reason + unguarded}
	case !s.Active:
		return []string{"off: the plan says enabled = false" + unguarded}
	}
	lines := []string{s.Mechanism + ": agents and checks write only to their worktree, temporary files and caches"}
	add := func(prefix string, items []string) {
		if len(items) > 0 {
			lines = append(lines, prefix+strings.Join(items, ", "))
		}
	}
	add("also writable: ", s.Write)
	add("checks that run outside it: ", s.Exempt)
	var gaps []string
	for _, guard := range []struct {
		works bool
		gap   string
	}{{s.Signals, "signals to other processes"}, {s.Hiding, "reading credential files"}, {s.Sockets, "other programs' sockets"}} {
		if !guard.works {
			gaps = append(gaps, guard.gap)
		}
	}
	add("this kernel can't stop: ", gaps)
	return lines
}

// GuardOff says why there is no sandbox, for a task's list of guards that are off. It is "" if there is one.
func (s Sandbox) GuardOff() string {
	switch support := sandbox.Probe(); {
	case s.Disabled():
		return "sandbox: the plan says enabled = false"
	case !support.Usable:
		return "sandbox: " + support.Reason
	}
	return ""
}
