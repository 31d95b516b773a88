package supervisor

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sluice/mergegate/secrets"
	"sluice/plan"
	"sluice/plan/isolate"
	"sluice/session/agent"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

// prepare gathers what the agent starts with.
func (s *supervisor) prepare(t *task, l *life, tree *worktree.Tree, opening string) (agent.Launch, error) {
	var state fleet.Task
	var approved *plan.Plan
	var inherited []string
	var handedOff bool
	s.locked(func() { state, approved, inherited, handedOff = *t.Task, s.fleet.Plan, t.envLocked(), t.Verified() })
	launch := agent.Launch{
		Task: t.name, Dir: startDir(tree.Dir, state.Prefix), Worktree: tree.Dir, Repo: s.repo.Root,
		GitDir: tree.GitDir, CommonDir: s.repo.CommonDir, Scratch: s.home.Scratch(t.name), Outbox: s.home.Outbox(t.name),
		Sluice: s.binary(), Brief: s.home.Brief(t.name), Model: state.Spec.Model, Args: state.Spec.Args, Terminal: l.pane,
		Mode: cmp.Or(state.Spec.Permissions, approved.Permissions), Conversation: state.Conversation, Fork: state.Forking,
	}
	if err := errors.Join(os.MkdirAll(launch.Scratch, 0o700), s.post.open(t)); err != nil {
		return launch, err
	}
	env, err := approved.Environment(l.ctx, state.Spec, inherited)
	if err != nil {
		return launch, err
	}
	s.rememberSecrets(t, env)
	l.learnSecrets(env, state.Spec, slices.Collect(maps.Keys(s.gate.Secrets.Of(t.name)))...)
	env, _, err = isolate.Worktree{
		Dir: tree.Dir, Others: []string{s.repo.Root, s.repo.Checkout, s.home.Worktree("*"), s.home.Path("gate", "*")},
		Storage: launch.Scratch, Owner: tree.Dir, KeepPrograms: true,
	}.Apply(env)
	if err != nil {
		return launch, err
	}
	launch.Env = setEnv(env,
		api.EnvTask+"="+t.name, api.EnvBrief+"="+launch.Brief, api.EnvOutbox+"="+launch.Outbox,
		api.EnvRepo+"="+s.repo.Root, api.EnvPort+"="+strconv.Itoa(state.Port), api.EnvSocket+"="+s.socket,
		"SLUICE_HOME="+filepath.Dir(string(s.home)), "PWD="+launch.Dir,
		"PATH="+strings.TrimSuffix(s.home.Path("bin")+":"+getEnv(env, "PATH"), ":"))

	switch {
	case state.Conversation == "" || state.Forking:
		launch.Prompt, err = s.brief(l.ctx, t, opening)
	case opening != "" || handedOff || state.Spec.Goal == "":
		launch.Prompt = opening
	default:
		launch.Prompt = "You were stopped and have been started again. Your files are as you left them. Please carry on with your task."
	}
	return launch, err
}

// startDir is the user's subfolder in the worktree, if it is there.
func startDir(top, prefix string) string {
	if info, err := os.Stat(filepath.Join(top, prefix)); err == nil && info.IsDir() {
		return filepath.Join(top, prefix)
	}
	return top
}

func getEnv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func setEnv(env []string, entries ...string) []string {
	kept := slices.DeleteFunc(slices.Clone(env), func(old string) bool {
		name, _, _ := strings.Cut(old, "=")
		return slices.ContainsFunc(entries, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	})
	return append(kept, entries...)
}

// learnSecrets notes the credentials in an agent's environment, and any further values, for mask.
func (l *life) learnSecrets(env []string, spec plan.Task, values ...string) {
	const shortest = 8 // anything shorter would blot out ordinary words
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if _, fetched := spec.EnvFrom[name]; len(value) >= shortest && (fetched || plan.LooksSecret(name)) {
			values = append(values, value)
		}
	}
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) }) // one may begin with another
	var pairs []string
	for _, value := range values {
		pairs = append(pairs, value, strings.Repeat("*", len(value)))
	}
	l.secrets.Store(strings.NewReplacer(pairs...))
}

// mask blots the agent's credentials out of text that is about to be stored.
func (l *life) mask(text string) string {
	if l == nil || l.secrets.Load() == nil {
		return text
	}
	return secrets.Redact(l.secrets.Load().Replace(text), nil)
}
