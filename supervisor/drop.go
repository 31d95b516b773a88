package supervisor

import (
	"path"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/plain"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

func (s *supervisor) drop(name string, paths []string) error {
	_, err := s.dropPaths(name, paths)
	return err
}

// dropPaths returns a note if files went somewhere other than a snapshot.
func (s *supervisor) dropPaths(name string, paths []string) (note string, err error) {
	t, err := s.placed(name)
	if err != nil {
		return "", err
	}
	t.working.Lock()
	defer t.working.Unlock()
	now, err := s.look(s.ctx, t)
	if err != nil {
		return "", err
	}
	touched, err := now.tree.SpecialFiles(s.ctx)
	if err != nil {
		return "", err
	}
	for _, skipped := range now.Snapshot.Skipped {
		touched = append(touched, skipped.Path)
	}
	touched = append(touched, now.paths()...)
	var dropped []string
	for _, given := range paths {
		found, err := matchPaths(name, touched, path.Clean(given))
		if err != nil {
			return "", err
		}
		dropped = append(dropped, found...)
	}
	stood := s.handoffStands(t)
	err = s.retryHeld(t, func(tree *worktree.Tree) error {
		moved, err := tree.Drop(s.ctx, now.Onto, now.scan.Since, dropped...)
		if moved != "" {
			note = moved
			s.record(name, &fleet.Noticed{Text: note})
		}
		return err
	})
	if err != nil {
		return note, err
	}
	s.record(name, &fleet.Noticed{Text: "dropped " + plain.Line(strings.Join(paths, ", "))})
	if stood {
		return note, s.recheck(t, dropped)
	}
	_, err = s.look(s.ctx, t)
	return note, err
}

// matchPaths picks the touched paths at or under one that the user gave. A name
// that isn't UTF-8 reaches the dashboard with U+FFFD in it, and may come back so.
func matchPaths(task string, touched []string, given string) ([]string, error) {
	under := func(spell func(string) string) []string {
		return slices.DeleteFunc(slices.Clone(touched), func(name string) bool { return !strings.HasPrefix(spell(name)+"/", given+"/") })
	}
	if found := under(func(name string) string { return name }); len(found) > 0 {
		return found, nil
	}
	switch found := under(func(name string) string { return string([]rune(name)) }); len(found) {
	case 0:
		return nil, fault.Refuse(`%s has not touched %s, so there is nothing to drop. "sluice show %[1]s" lists its paths, from the repository's root`, task, given)
	case 1:
		return found, nil
	default:
		return nil, fault.Refuse(`%s could be %s or %s. Give its exact bytes to "sluice drop %s"`, given, plain.Line(found[0]), plain.Line(found[1]), task)
	}
}
