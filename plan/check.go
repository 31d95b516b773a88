package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sluice/ownership"
	"sluice/plain"
	"sluice/session/agent"
)

// MaxRubricSize is the limit on a reviewer's Markdown file.
const MaxRubricSize = 64 << 10

// modes lists the permission modes, narrowest first.
func modes() []agent.Mode {
	return []agent.Mode{agent.ModeAsk, agent.ModeEdits, agent.ModeAuto, agent.ModeBypass}
}

func oneOf[T ~string](r *problems, at place, key string, value T, choices ...T) {
	if !slices.Contains(choices, value) {
		words := make([]string, len(choices))
		for i, choice := range choices {
			words[i] = string(choice)
		}
		r.add(at, "%s can't be %.60q. Choose one of: %s.", key, value, strings.Join(words, ", "))
	}
}

func (p *Plan) agentNames() []string {
	names := agent.Names()
	for _, name := range slices.Sorted(maps.Keys(p.Agents)) {
		if !slices.Contains(agent.Names(), name) {
			names = append(names, name)
		}
	}
	return names
}

// checkRules checks what applies to all tasks.
func (r *reading) checkRules() {
	oneOf(&r.problems, r.key("permissions"), "permissions", r.Permissions, modes()...)
	oneOf(&r.problems, r.key("on_stray"), "on_stray", r.OnStray, StrayFlag, StrayHold)
	for _, figure := range []struct {
		key   string
		value int64
	}{
		{"parallel", int64(r.Parallel)},
		{"handoff_words", int64(r.HandoffWords)},
		{"review.timeout", int64(r.Review.Timeout)},
		{"breaker.failures", int64(r.Breaker.Failures)},
		{"breaker.window", int64(r.Breaker.Window)},
		{"breaker.wait", int64(r.Breaker.Wait)},
		{"watchdog.silence", int64(r.Watchdog.Silence)},
		{"watchdog.repeats", int64(r.Watchdog.Repeats)},
	} {
		if figure.value <= 0 {
			r.add(r.key(figure.key), "%s must be above zero.", figure.key)
		}
	}
	if strings.HasPrefix(r.Base, "-") {
		r.add(r.key("base"), "%.60q can't be a branch's name.", r.Base)
	}
	r.checkBudget(r.Budget, r.key)
	r.checkEach("protect", r.Protect, ownership.Validate)
	r.checkEach("shared", r.Shared, ownership.Validate)
	r.checkEach("env_drop", r.EnvDrop, validDrop)
	r.checkEach("allow", r.Allow, validRule)
	r.checkEach("notify", r.Notify, validRule)
	r.checkEach("deny", r.Deny, validRule)
	for _, check := range r.Checks {
		at := r.where["check/"+check.Name]
		if strings.TrimSpace(check.Run) == "" {
			r.add(at, "the check %s has nothing to run. Add run = \"…\".", check.Name)
		}
		if check.Timeout < 0 {
			r.add(at.at("timeout"), "timeout must be above zero.")
		}
	}
	r.checkAgents()
	if r.Defaults.Name != "" {
		r.add(r.key("defaults.name"), "name can't have a default. Give it under each [[task]].")
	}
	r.checkSettings(r.resolve(Task{}, place{}), func(key string) place { return r.key("defaults." + key) })
}

func (r *reading) checkEach(key string, list []string, check func(string) error) {
	for _, entry := range list {
		if err := check(entry); err != nil {
			r.add(r.where[key+"/"+entry], "%v.", err)
		}
	}
}

func validDrop(pattern string) error {
	if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
		return fmt.Errorf(`%.60q is not a variable's name or a pattern like "AWS_*"`, pattern)
	}
	return nil
}

func validRule(rule string) error {
	if strings.TrimSpace(rule) == "" {
		return errors.New(`a rule can't be empty; write a command, like "git push *"`)
	}
	return nil
}

func (r *reading) checkAgents() {
	for _, name := range slices.Sorted(maps.Keys(r.Agents)) {
		custom, at := r.Agents[name], r.key("agents."+name)
		if len(custom.Command) > 0 && slices.Contains(agent.Names(), name) {
			r.add(at, "%s is built in. Give your own command another name, or add flags with args.", name)
		} else if len(custom.Command)+len(custom.Headless) == 0 {
			r.add(at, "the agent %s needs a command or a headless command.", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Models)) {
		oneOf(&r.problems, r.key("models."+name), "the agent under [models]", name, r.agentNames()...)
	}
	for _, model := range slices.Sorted(maps.Keys(r.Prices)) {
		price := r.Prices[model]
		if low := min(price.Input, price.CacheRead, price.CacheWrite, price.Output); !(low >= 0) ||
			max(price.Input, price.CacheRead, price.CacheWrite, price.Output) > maxFigure {
			r.add(r.key("prices."+model), "a price is dollars per million tokens, zero or more.")
		}
	}
	if name := r.Review.Agent; name != "" {
		oneOf(&r.problems, r.key("review.agent"), "agent", name, r.agentNames()...)
		if len(r.Agents[name].Command) > 0 && len(r.Agents[name].Headless) == 0 {
			r.add(r.key("review.agent"), "%s can't take a role. Add headless = [\"…\"] under [agents.%s].", name, name)
		}
	}
}

func (r *reading) checkBudget(b Budget, at func(key string) place) {
	figures := map[string]float64{
		"turns": float64(b.Turns), "tool_calls": float64(b.ToolCalls), "tokens": float64(b.Tokens),
		"usd": b.USD, "time": b.Time.Std().Seconds(),
	}
	for _, key := range slices.Sorted(maps.Keys(figures)) {
		// A written zero would read as "spend nothing" and act as "no limit".
		if n, at := figures[key], at("budget."+key); !(n >= 0 && n <= maxFigure) || n == 0 && at.given() {
			r.add(at, "the budget's %s must be above zero and within the limit of %g. Leave it out for no limit.", key, maxFigure)
		}
	}
}

// checkFiles checks that what the plan points to is there, and reads the rubrics.
func (r *reading) checkFiles() {
	for _, name := range r.Context {
		if path, ok := r.locate(r.where["context/"+name], "context file", name); ok {
			if _, err := plain.ReadFile(path, 0, 0); err != nil && !errors.Is(err, plain.ErrTooBig) {
				r.add(r.where["context/"+name], "the context file %s %v.", name, err)
			}
		}
	}
	for _, contract := range r.Contracts {
		at := r.where["contract/"+contract.Name]
		if len(contract.Paths) == 0 && contract.Text == "" && contract.Check == "" {
			r.add(at, "the contract %s is empty. Give it paths or text.", contract.Name)
		}
		for n, pattern := range contract.Paths {
			if err := ownership.Validate(pattern); err != nil {
				r.add(at.at("paths").item(n), "%v.", err)
			} else if name, missing := r.missing(pattern); missing {
				r.add(at.at("paths").item(n), "the contract file %s doesn't exist. Create it, or describe the interface under text.", name)
			}
		}
	}
	if n := len(r.Review.Reviewers); n == 0 || n > MaxReviewers {
		r.add(r.key("review.reviewers"), "reviewers needs at least one name, up to the limit of %d.", MaxReviewers)
		return
	}
	for n, name := range r.Review.Reviewers {
		at := r.key("review.reviewers").item(n)
		switch {
		case slices.Index(r.Review.Reviewers, name) < n:
			r.add(at, "the reviewer %s is listed twice.", name)
		case slices.Contains(BuiltInReviewers(), name):
		case filepath.Ext(name) == "":
			r.add(at, "unknown reviewer %.60q. Choose security, tests or design, or give the path of a Markdown file.", name)
		default:
			r.readRubric(at, name)
		}
	}
}

// MaxReviewers is the limit on reviewers that run at once.
const MaxReviewers = 10

func (r *reading) missing(pattern string) (string, bool) {
	for _, name := range ownership.Anchors(pattern) {
		if !exists(filepath.Join(r.Sources.Root, name)) {
			return name, true
		}
	}
	return "", false
}

// locate finds a file that is sent to agents. Only the personal config may
// point outside the repository: a cloned plan must not pick up private files.
func (r *reading) locate(at place, what, name string) (string, bool) {
	path := r.Locate(name)
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, os.ErrNotExist) {
		r.add(at, "the %s %s doesn't exist. Create it, or take it out of the plan.", what, name)
		return "", false
	}
	root, _ := filepath.EvalSymlinks(r.Sources.Root)
	if err == nil && !strings.HasPrefix(target, root+"/") && at.file.name != r.shorten(r.Sources.Config) {
		r.add(at, "the %s %s is outside the repository. Only the personal config may name such a file.", what, name)
		return "", false
	}
	return path, true
}

// Locate returns the absolute path of a file that the plan names.
func (p *Plan) Locate(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.Sources.Root, name)
}

func (r *reading) readRubric(at place, name string) {
	path, ok := r.locate(at, "rubric", name)
	if !ok {
		return
	}
	data, err := plain.ReadFile(path, MaxRubricSize, 0)
	text, badLine := plain.Decode(data)
	switch {
	case err != nil:
		r.add(at, "the rubric %s %v.", name, err)
	case badLine > 0:
		r.add(at, "line %d of the rubric %s is not UTF-8 text. Save the file as UTF-8.", badLine, name)
	case strings.TrimSpace(text) == "":
		r.add(at, "the rubric %s is empty. Say in it what the reviewer should look for.", name)
	case r.Review.Rubrics == nil:
		r.Review.Rubrics = map[string]string{}
		fallthrough
	default:
		r.Review.Rubrics[name] = strings.TrimSpace(text)
	}
}

func (r *reading) checkTask(task Task, at func(key string) place) {
	if err := CheckName(task.Name); err != nil {
		r.add(at("name"), "%v", err)
	}
	r.checkSettings(task, at)
	if len(task.Command) == 0 && len(r.Agents[task.Agent].Headless) > 0 && !slices.Contains(agent.Names(), task.Agent) {
		r.add(at("agent"), "%s can only take roles. Add command = [\"…\"] under [agents.%s].", task.Agent, task.Agent)
	}
	if task.ReadOnly && (len(task.Owns) > 0 || task.AutoMerge) {
		r.add(at("read_only"), "%s is read-only, so it owns and merges nothing. Take out owns and auto_merge, or read_only.", task.Name)
	}
	if task.From != "" && task.Chain && len(task.After) > 0 {
		r.add(at("from"), "%s can't start both from a ref and on top of another task. Take out from or chain.", task.Name)
	}
	if task.Rivals != "" && task.AutoMerge {
		r.add(at("auto_merge"), "%s is a rival attempt, and the person picks among those. Take out auto_merge.", task.Name)
	}
	if slices.Contains(task.After, task.Name) {
		r.add(at("after"), "after has a cycle: %s waits for itself.", task.Name)
	}
}

// checkSettings checks the keys that a task shares with [defaults].
func (r *reading) checkSettings(task Task, at func(key string) place) {
	for key, n := range map[string]int{
		"accept": len(task.Accept), "inputs": len(task.Inputs), "after": len(task.After), "args": len(task.Args), "command": len(task.Command),
		"env": len(task.Env), "env_from": len(task.EnvFrom), "env_drop": len(task.EnvDrop), "expects": len(task.Expects),
	} {
		if n > MaxEntries {
			r.add(at(key), "%s is past the limit of %d entries.", key, MaxEntries)
			r.closed = true
			return
		}
	}
	switch {
	case len(task.Command) == 0:
		oneOf(&r.problems, at("agent"), "agent", task.Agent, r.agentNames()...)
	case slices.Contains(agent.Names(), task.Agent):
		r.add(at("command"), "a task runs either the agent %s or a command. Take one out; args adds flags to an agent.", task.Agent)
	case task.Command[0] == "":
		r.add(at("command"), "the command's first word is empty.")
	}
	oneOf(&r.problems, at("tier"), "tier", cmp.Or(task.Tier, Think), Think, Execute)
	if task.Permissions != r.Permissions {
		oneOf(&r.problems, at("permissions"), "permissions", task.Permissions, modes()...)
	}
	if slices.Index(modes(), task.Permissions) > slices.Index(modes(), r.Permissions) {
		r.add(at("permissions"), "a task may only narrow the plan's permissions, and %s is wider than %s.", task.Permissions, r.Permissions)
	}
	r.checkBudget(task.Budget, at)
	if task.Attempts < 0 {
		r.add(at("attempts"), "attempts can't be below zero.")
	}
	if len(task.Goal) > MaxGoalSize {
		r.add(at("goal"), "the goal is past the limit of %s. Put the detail in a file and list that under inputs.", plain.Size(MaxGoalSize))
	}
	if strings.HasPrefix(task.From, "-") {
		r.add(at("from"), "%.60q can't be a ref.", task.From)
	}
	if strings.HasPrefix(task.Model, "-") {
		r.add(at("model"), "%.60q can't be a model's name.", task.Model)
	}
	if r.withinPatternLimit(at("owns"), task.Owns, task.Except, task.Expects) {
		r.checkItems(at("owns"), task.Owns, ownership.Validate)
		r.checkItems(at("except"), task.Except, ownership.Validate)
		r.checkItems(at("expects"), task.Expects, ownership.Validate)
	}
	r.checkItems(at("env_drop"), task.EnvDrop, validDrop)
	r.checkItems(at("env"), slices.Sorted(maps.Keys(task.Env)), validVariable)
	r.checkItems(at("env_from"), slices.Sorted(maps.Keys(task.EnvFrom)), validVariable)
}

func (r *reading) checkItems(at place, list []string, check func(string) error) {
	for n, entry := range list {
		if err := check(entry); err != nil {
			r.add(at.item(n), "%v.", err)
		}
	}
}

func validVariable(name string) error {
	if name == "" || strings.ContainsAny(name, "=\x00") {
		return fmt.Errorf("%.60q can't be a variable's name", name)
	}
	return nil
}

func (r *reading) withinPatternLimit(at place, lists ...[]string) bool {
	total := 0
	for _, list := range lists {
		for _, pattern := range list {
			size, _ := ownership.Size(pattern)
			if total += max(size, 1); total > MaxPatterns {
				r.add(at, "the plan is past the limit of %d patterns, counted with braces expanded. Name folders instead of files.", MaxPatterns)
				r.closed = true
				return false
			}
		}
	}
	return true
}

func (r *reading) checkPatternCount() bool {
	lists := [][]string{r.Shared, r.reserved()}
	for _, task := range r.Tasks {
		lists = append(lists, task.Owns, task.Except)
	}
	return r.withinPatternLimit(cmp.Or(r.key("task"), r.key("protect"), r.key("shared")), lists...)
}

// checkOrder checks that after names real tasks and goes round no cycle.
func (r *reading) checkOrder(existing []string) {
	names := slices.Clone(existing)
	for i, task := range r.Tasks {
		if twin := slices.IndexFunc(r.Tasks, func(t Task) bool { return SameName(t.Name, task.Name) }); twin < i {
			r.add(r.where["task/"+task.Name].at("name"), "%s and %s would share a folder on some systems. Rename one.", r.Tasks[twin].Name, task.Name)
		}
		names = append(names, task.Name)
	}
	for _, task := range r.Tasks {
		for n, name := range task.After {
			if !r.full() && !slices.Contains(names, name) {
				r.add(r.where["task/"+task.Name].at("after").item(n), "%s comes after an unknown task, %.60q. Did you mean %q?", task.Name, name, nearest(name, names))
			}
		}
	}
	if len(r.list) > 0 {
		return
	}
	upstream := upstreams(r.Tasks)
	for _, task := range r.Tasks {
		if !upstream[task.Name][task.Name] {
			continue
		}
		var cycle []string
		for _, other := range r.Tasks {
			if upstream[task.Name][other.Name] && upstream[other.Name][task.Name] {
				cycle = append(cycle, other.Name)
			}
		}
		r.add(r.where["task/"+task.Name].at("after"), "after has a cycle: %s wait for each other, so none could start. Take one link out.", strings.Join(cycle, ", "))
		return
	}
}
