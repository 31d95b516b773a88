package supervisor

import (
	"context"
	"maps"
	"slices"

	"sluice/supervisor/api"
	"sluice/worktree"
)

// scan trial-merges a task that has changed with each one whose touched paths meet its own.
func (s *supervisor) scan(t *task) {
	s.scanning.Lock()
	defer s.scanning.Unlock()
	var own sight
	others := map[*task]sight{}
	s.locked(func() {
		own = t.sight
		for _, other := range s.siblingsLocked(t) {
			others[other] = other.sight
		}
	})
	touched := map[string]bool{}
	for _, path := range own.paths() {
		touched[path] = true
	}
	found := map[string][]string{}
	for other, theirs := range others {
		common := slices.DeleteFunc(theirs.paths(), func(path string) bool { return !touched[path] })
		if len(common) == 0 {
			continue
		}
		merged, err := conflictsBetween(s.ctx, own, theirs)
		if err != nil {
			s.log.Error("radar", "task", t.name, "error", err)
		}
		// A conflict elsewhere is one of them with the base, which is reported as that.
		if paths := slices.DeleteFunc(merged.Conflicts, func(path string) bool { return !slices.Contains(common, path) }); len(paths) > 0 {
			found[other.name] = paths
		}
	}
	s.locked(func() {
		maps.DeleteFunc(found, func(name string, _ []string) bool { return t.unwatch == nil || s.tasks[name].unwatch == nil })
		if maps.EqualFunc(found, t.clashes, slices.Equal) {
			return
		}
		for name := range t.clashes {
			delete(s.tasks[name].clashes, t.name)
		}
		for name, paths := range found {
			s.tasks[name].clashes[t.name] = paths
		}
		t.clashes = found
		s.publishLocked()
	})
}

func conflictsBetween(ctx context.Context, own, theirs sight) (worktree.Merged, error) {
	objects := own.tree.Objects(theirs.tree)
	if own.Since+theirs.Since != "" && own.Onto == theirs.Onto && own.Merged.Clean && theirs.Merged.Clean {
		// Their histories hold more than their own work, so what each would land is compared.
		return objects.Merge(ctx, theirs.Merged.Tree, own.Merged.Tree, own.Onto)
	}
	return objects.Merge(ctx, theirs.Snapshot.Commit, own.Snapshot.Commit, "")
}

// siblingsLocked returns the tasks whose work is meant to land beside t's: not
// its rivals, and not those that it is stacked with.
func (s *supervisor) siblingsLocked(t *task) []*task {
	var siblings []*task
	for _, stored := range s.fleet.Open() {
		other := s.tasks[stored.Spec.Name]
		if other == t || other.Base != t.Base || len(other.sight.Changes) == 0 || t.Rival(stored) {
			continue
		}
		if !slices.Contains(s.fleet.Upstream(t.Task), stored) && !slices.Contains(s.fleet.Upstream(stored), t.Task) {
			siblings = append(siblings, other)
		}
	}
	return siblings
}

func (t *task) conflicts() []api.Conflict {
	conflicts := []api.Conflict{}
	if t.sight.Base != "" && !t.sight.Merged.Clean {
		conflicts = append(conflicts, api.Conflict{With: t.Base, Paths: list(t.sight.Merged.Conflicts)})
	}
	for _, name := range slices.Sorted(maps.Keys(t.clashes)) {
		conflicts = append(conflicts, api.Conflict{With: name, Paths: t.clashes[name]})
	}
	return conflicts
}
