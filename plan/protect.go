package plan

import (
	"os"
	"path"
	"path/filepath"
	"slices"

	"sluice/ownership"
)

// Protected returns the patterns of the paths that belong to the user.
func (p *Plan) Protected() []string { return p.Rules(Task{}, nil, nil).Protect }

// Rules returns what a task's paths are judged by.
func (p *Plan) Rules(task Task, granted []string, others []ownership.Claim) ownership.Rules {
	protect := p.reserved()
	for _, name := range p.Guarded {
		// The user lifts a guard by naming the file outright; a wildcard won't do.
		named := func(pattern string) bool { return slices.Contains(ownership.Anchors(pattern), name) }
		if !slices.ContainsFunc(p.Shared, named) && !slices.ContainsFunc(task.Owns, named) {
			protect = append(protect, ownership.Literal(name))
		}
	}
	return ownership.Rules{Map: task.Map(), ReadOnly: task.ReadOnly, Granted: granted, Protect: protect, Shared: p.Shared, Others: others}
}

// reserved is what only a grant can open.
func (p *Plan) reserved() []string {
	patterns := append(slices.Clone(p.Protect), FileName)
	if name, err := filepath.Rel(p.Sources.Root, p.Sources.File); err == nil && p.Sources.File != "" && filepath.IsLocal(name) {
		patterns = append(patterns, ownership.Literal(name))
	}
	for _, contract := range p.Contracts {
		patterns = append(patterns, contract.Paths...)
	}
	return patterns
}

// guarded lists the files through which a task could hide work from the gate
// or pass its own checks: the ignore rules, and the scripts that checks run.
func (p *Plan) guarded() []string {
	names := []string{".gitignore", ".worktreeinclude"}
	for _, command := range p.checkCommands() {
		for _, words := range calls(command) {
			script := words[0]
			if isShell(script) && len(words) > 1 {
				script = "./" + words[1]
			}
			if path.Base(script) == script || !filepath.IsLocal(script) {
				continue
			}
			script = path.Clean(script)
			if info, err := os.Stat(p.Locate(script)); err == nil && info.Mode().IsRegular() && !slices.Contains(names, script) {
				names = append(names, script)
			}
		}
	}
	return names
}

func (p *Plan) checkCommands() []string {
	var commands []string
	for _, check := range p.Checks {
		commands = append(commands, check.Run)
	}
	for _, contract := range p.Contracts {
		if contract.Check != "" {
			commands = append(commands, contract.Check)
		}
	}
	return commands
}
