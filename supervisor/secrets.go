package supervisor

import (
	"context"
	"maps"
	"os"
	"path/filepath"

	"sluice/mergegate/secrets"
	"sluice/plan"
)

// rememberSecrets notes the credentials that a task's agent is given. They stay
// known after the agent has exited, and are never stored.
func (s *supervisor) rememberSecrets(t *task, env []string) {
	known := secrets.Known{}
	known.AddEnv(env)
	for name := range s.stored(t).Spec.EnvFrom {
		known.Add(name, getEnv(env, name))
	}
	s.readDotenvs(known, s.topFiles())
	s.gate.Secrets.Add(t.name, known)
}

// knownSecrets returns the credentials that a task's agent may have seen. With
// an error, those that the plan gives it are missing.
func (s *supervisor) knownSecrets(ctx context.Context, t *task, approved *plan.Plan, callerEnv []string) (known secrets.Known, err error) {
	if s.gate.Secrets.Of(t.name) == nil { // the supervisor has restarted since the launch
		var env []string
		s.locked(func() { env = t.envLocked() })
		if env, err = approved.Environment(ctx, s.stored(t).Spec, env); err == nil {
			s.rememberSecrets(t, env)
		}
	}
	known = secrets.Known{}
	known.AddEnv(callerEnv)
	remembered := s.gate.Secrets.Of(t.name)
	maps.Copy(known, remembered)
	s.readDotenvs(known, s.topFiles())
	if _, missing := os.Stat(filepath.Join(s.repo.Root, ".worktreeinclude")); missing == nil {
		ignored, listErr := s.repo.IgnoredFiles(ctx)
		if s.readDotenvs(known, ignored); err == nil {
			err = listErr
		}
	}
	if remembered != nil {
		s.gate.Secrets.Add(t.name, known)
	}
	return known, err
}

// topFiles lists the top of the user's checkout, from where a setup command may copy a .env.
func (s *supervisor) topFiles() (names []string) {
	entries, _ := os.ReadDir(s.repo.Root)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// readDotenvs reads the user's files, not the copies: what an agent made up for its own .env is no secret.
func (s *supervisor) readDotenvs(known secrets.Known, paths []string) {
	for _, path := range paths {
		if !secrets.IsDotenv(path) {
			continue
		}
		// A password manager may serve it through a pipe, which would block.
		file := filepath.Join(s.repo.Root, path)
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			content, _ := os.ReadFile(file)
			known.AddDotenv(content)
		}
	}
}
