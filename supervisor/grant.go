package supervisor

import (
	"sluice/fault"
	"sluice/ownership"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

func (s *supervisor) grant(name string, patterns []string) error {
	for _, pattern := range patterns {
		if err := ownership.Validate(pattern); err != nil {
			return fault.Misuse("can't grant %q: %w", pattern, err)
		}
	}
	return s.with(name, func(t *task) error {
		if err := t.checkOpen(); err != nil {
			return err
		}
		if err := s.commitLocked(name, &fleet.Granted{Patterns: patterns}); err != nil {
			return err
		}
		if h := t.Handoff; h != nil && !h.Stale && !t.Verified() && h.Stage != fleet.Checking {
			s.startLocked(name, "checking the handoff", func() error { return s.recheck(t, nil) })
		}
		return nil
	})
}

func (s *supervisor) grantRoutes(r routes) {
	verb(r, api.Grant, func(_ call, req api.GrantRequest) error { return s.grant(req.Task, req.Patterns) })
}
