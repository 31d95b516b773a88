package supervisor

import (
	"path"
	"strings"

	"sluice/fault"
	"sluice/supervisor/fleet"
)

func (s *supervisor) drop(name string, paths []string) error {
	t, err := s.placed(name)
	if err != nil {
		return err
	}
	t.working.Lock()
	defer t.working.Unlock()
	now, err := s.look(s.ctx, t)
	if err != nil {
		return err
	}
	var dropped []string
	for _, given := range paths {
		clean, before := path.Clean(given), len(dropped)
		for _, touched := range now.paths() {
			// JSON turns a name that isn't UTF-8 into one that is.
			if spelled := string([]rune(touched)); spelled == clean || strings.HasPrefix(spelled, clean+"/") {
				dropped = append(dropped, touched)
			}
		}
		if len(dropped) == before {
			return fault.Refuse(`%s has not touched %s, so there is nothing to drop. "sluice show %s" lists its paths, from the repository's root`, name, given, name)
		}
	}
	tree, err := s.tree(s.ctx, t)
	if err != nil {
		return err
	}
	stood := s.handoffStands(t)
	if err := tree.Drop(s.ctx, now.Onto, now.Since, dropped...); err != nil {
		return err
	}
	s.record(name, &fleet.Noticed{Text: "dropped " + strings.Join(paths, ", ")})
	if stood {
		return s.recheck(t, dropped)
	}
	_, err = s.look(s.ctx, t)
	return err
}
