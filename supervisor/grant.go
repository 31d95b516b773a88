package supervisor

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/ownership"
	"sluice/plan"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

func (s *supervisor) grantRoutes(r routes) {
	verb(r, api.Grant, func(_ call, req api.GrantRequest) error { return s.grant(req.Task, req.Patterns) })
	verb(r, api.Accept, s.accept)
	method(r, api.GrantOrAccept, person, s.grantOrAccept)
}

// grant widens a task's map, and accepts nothing.
func (s *supervisor) grant(name string, patterns []string) error {
	return s.with(name, func(t *task) error { return s.allowLocked(t, patterns, nil) })
}

func (s *supervisor) accept(_ call, req api.AcceptRequest) error {
	return s.with(req.Task, func(t *task) error {
		if slices.Contains(t.Gate.Accepted, req.Fingerprint) {
			return nil
		}
		for _, shown := range t.Gate.Shown {
			if shown.Fingerprint == req.Fingerprint {
				return s.allowLocked(t, nil, []mergegate.Finding{shown.Finding})
			}
		}
		return fault.Refuse(`%s has changed since that finding was shown. Run "sluice gate %[1]s" to see what it has now`, t.name)
	})
}

func (s *supervisor) grantOrAccept(c call, req api.GrantRequest) (result api.GrantResult, err error) {
	var now sight
	if t, unplaced := s.placed(req.Task); unplaced == nil && len(s.stored(t).Gate.Shown) > 0 {
		if _, now, err = s.inspect(c, req.Task); err != nil {
			return result, err
		}
	}
	err = s.with(req.Task, func(t *task) error {
		rules := s.fleet.Rules(t.Task).Compile()
		for _, given := range req.Patterns {
			pattern, widens := given, true
			for _, shown := range t.Gate.Shown {
				if !namesPath(given, shown.Path) || versionIn(now.Changes, shown.Path) != shown.Version {
					continue
				}
				pattern, widens = ownership.Literal(shown.Path), rules.Judge(shown.Path).Bad
				if !slices.Contains(result.Accepted, shown.Finding) {
					result.Accepted = append(result.Accepted, shown.Finding)
				}
			}
			if widens {
				result.Patterns = append(result.Patterns, pattern)
			}
		}
		result.Unaccepted = t.findingsUnder(req.Patterns, result.Accepted)
		return s.allowLocked(t, result.Patterns, result.Accepted)
	})
	return result, err
}

// namesPath is true only of the path itself. A wildcard or a directory accepts no finding.
func namesPath(given, file string) bool {
	clean := path.Clean(given)
	return clean == file || clean == ownership.Literal(file)
}

func versionIn(changes []worktree.Change, path string) worktree.Version {
	if at := slices.IndexFunc(changes, func(c worktree.Change) bool { return c.Path == path }); at >= 0 {
		return changes[at].Is()
	}
	return ""
}

// findingsUnder lists the paths that patterns cover and that still have a finding, as far as is known.
func (t *task) findingsUnder(patterns []string, accepted []mergegate.Finding) (paths []string) {
	var known []mergegate.Finding
	if t.judged != nil {
		known = t.judged.verdict.Unaccepted()
	} else {
		for _, shown := range t.Gate.Shown {
			known = append(known, shown.Finding)
		}
	}
	for _, f := range known {
		settled := slices.Contains(accepted, f) || slices.Contains(t.Gate.Accepted, f.Fingerprint)
		if !settled && ownership.Match(patterns, f.Path) && !slices.Contains(paths, f.Path) {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// allowLocked grants and accepts in one step, and judges again a handoff that was held up.
func (s *supervisor) allowLocked(t *task, patterns []string, findings []mergegate.Finding) error {
	if err := t.checkOpen(); err != nil {
		return err
	}
	if err := s.checkGrantLocked(t, patterns); err != nil {
		return err
	}
	var events []fleet.Event
	if len(patterns) > 0 {
		events = append(events, &fleet.Granted{Patterns: patterns})
	}
	for _, finding := range findings {
		events = append(events, &fleet.FindingAccepted{Finding: finding})
	}
	if len(events) == 0 {
		return fault.Misuse("there is nothing to grant")
	}
	if err := s.commitLocked(t.name, events...); err != nil {
		return err
	}
	if h := t.Handoff; h != nil && !h.Stale && !t.Verified() && h.Stage != fleet.Checking {
		s.startLocked(t.name, "checking the handoff", func() error { return s.recheck(t, nil) })
	}
	return nil
}

func (s *supervisor) checkGrantLocked(t *task, patterns []string) error {
	for _, pattern := range patterns {
		if err := ownership.Validate(pattern); err != nil {
			return fault.Misuse("can't grant %.80q: %w", pattern, err)
		}
		// JSON has turned each such byte into U+FFFD by now, unless the inbox is asking.
		if strings.ContainsRune(pattern, utf8.RuneError) {
			wild := strings.ReplaceAll(string([]rune(pattern)), string(utf8.RuneError), "?")
			return fault.Misuse("can't grant a name that isn't UTF-8, as patterns are text. Write ? for each such byte, as in %q", wild)
		}
	}
	// Every pattern in force is matched against every path that a task touches.
	rules := s.fleet.Rules(t.Task)
	inForce := slices.Concat(patterns, rules.Protect, rules.Shared)
	for _, open := range s.fleet.Open() {
		inForce = slices.Concat(inForce, open.Spec.Owns, open.Spec.Except, open.Granted)
	}
	total := 0
	for _, pattern := range inForce {
		size, _ := ownership.Size(pattern)
		if total += max(size, 1); total > plan.MaxPatterns && len(patterns) > 0 {
			return fault.Refuse("nothing was granted: the plan and its grants would be past the limit of %d patterns, "+
				"counted with braces expanded. Name directories instead of files", plan.MaxPatterns)
		}
	}
	return nil
}

// noteShown records the findings of a verdict that is on its way to the user. Only those can be accepted.
func (s *supervisor) noteShown(v mergegate.Verdict) {
	var shown []fleet.ShownFinding
	for _, finding := range v.Unaccepted() {
		shown = append(shown, fleet.ShownFinding{Finding: finding, Version: v.Version(finding.Path)})
	}
	s.locked(func() {
		if t := s.tasks[v.Task]; len(shown) > 0 && !slices.Equal(shown, t.Gate.Shown) {
			s.recordLocked(t.name, &fleet.FindingsShown{Findings: shown})
		}
	})
}
