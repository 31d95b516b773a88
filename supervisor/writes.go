package supervisor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/ownership"
)

// refuseWrites says why a file tool may not write these paths, or returns "".
func (s *supervisor) refuseWrites(ctx context.Context, t *task, paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	var dir string
	var rules ownership.Rules
	s.locked(func() { dir, rules = t.Dir, s.fleet.Rules(t.Task) })
	judge := rules.Compile()
	for _, given := range paths {
		path := resolve(given, 0)
		name, inWorktree := within(dir, path)
		if _, free := within(s.home.Outbox(t.name), path); free {
			continue
		}
		if !inWorktree {
			if place := s.forbidden(path); place != "" {
				return fmt.Sprintf("%s is in %s. Write only inside your own worktree, %s; if the task needs more, say so with `sluice ask`.", path, place, dir)
			}
			continue
		}
		if strings.EqualFold(strings.Split(name, "/")[0], ".git") {
			return name + " is git's own. Use git commands instead."
		}
		if ruling := judge.Judge(name); ruling.Bad && !s.ignored(ctx, t, name) {
			return fmt.Sprintf("%s %s, so this write would fail the merge gate. Don't work around it. If the task needs it, ask: sluice request %q --reason \"why\"",
				name, ruling.Reason(), ownership.Literal(name))
		}
	}
	return ""
}

// forbidden names the place outside a task's worktree that path is in, if no agent may write there.
func (s *supervisor) forbidden(path string) string {
	for _, place := range [][2]string{
		{s.home.Path("worktrees"), "another task's worktree"},
		{string(s.home), "Sluice's own state"},
		{s.repo.CommonDir, "the repository's git folder"},
		{s.repo.Root, "the main checkout"},
	} {
		if _, inside := within(place[0], path); inside {
			return place[1]
		}
	}
	return ""
}

func (s *supervisor) ignored(ctx context.Context, t *task, name string) bool {
	tree, err := s.tree(ctx, t)
	if err != nil {
		return false
	}
	ignored, err := tree.Ignored(ctx, name)
	return err == nil && ignored
}

func (s *supervisor) allInOutbox(t *task, paths []string) bool {
	return len(paths) > 0 && !slices.ContainsFunc(paths, func(path string) bool {
		_, inside := within(s.home.Outbox(t.name), resolve(path, 0))
		return !inside
	})
}

func within(dir, path string) (name string, inside bool) {
	name, err := filepath.Rel(dir, path)
	return name, err == nil && filepath.IsLocal(name)
}

// resolve returns where a write to path would go. Unlike EvalSymlinks, it also
// follows links to what doesn't exist yet.
func resolve(path string, depth int) string {
	const loop = 40
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if depth > loop || path == filepath.Dir(path) {
		return path
	}
	dir := resolve(filepath.Dir(path), depth)
	path = filepath.Join(dir, filepath.Base(path))
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return resolve(target, depth+1)
}
