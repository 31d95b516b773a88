package supervisor

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"

	"sluice/fault"
	"sluice/plan"
	"sluice/plan/brief"
	"sluice/session/agent"
	"sluice/session/holder"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

// prospect is a launch that has been checked and not yet made.
type prospect struct {
	api.Prospect
	plan    *plan.Plan
	tasks   []plan.Task
	setups  []*agent.Setup
	context []brief.File
}

// standing returns the plan in force, every task's name, and the tasks that may still land.
func (s *supervisor) standing() (approved *plan.Plan, names []string, unmerged []plan.Task) {
	s.locked(func() {
		approved = s.fleet.Plan
		for _, t := range s.fleet.Tasks {
			if names = append(names, t.Spec.Name); !t.Closed() {
				unmerged = append(unmerged, t.Spec)
			}
		}
	})
	return approved, names, unmerged
}

func (s *supervisor) preview(c call, req api.LaunchRequest) (prospect, error) {
	approved, names, unmerged := s.standing()
	sources := plan.Sources{Root: s.repo.Root, File: req.File, Config: plan.ConfigPath()}
	if req.New != nil && approved != nil && exists(approved.Sources.File) {
		sources.File = approved.Sources.File
	}
	loaded, err := plan.Load(sources, names...)
	if err != nil {
		return prospect{}, err
	}
	p := prospect{plan: loaded}
	p.Digest, p.Unapproved = loaded.Digest(), len(loaded.Unapproved(approved)) > 0
	p.Edited = approved != nil && approved.Digest() != p.Digest
	if req.New == nil {
		p.tasks = slices.DeleteFunc(slices.Clone(loaded.Tasks), func(t plan.Task) bool { return slices.Contains(names, t.Name) })
	} else {
		if p.Edited && !p.Unapproved {
			// Nobody is asked, so the edit may not come into force: it could drop a check.
			p.plan = approved
		}
		if p.tasks, err = newTasks(p.plan, *req.New, names); err != nil {
			return p, err
		}
	}
	if err := errors.Join(s.checkNames(p.tasks), p.plan.CheckMaps(p.tasks, unmerged)); err != nil {
		return p, err
	}
	if p.context, err = brief.ReadContext(p.plan); err != nil {
		return p, err
	}
	p.Sheet = plan.NewSheet(p.plan, p.tasks, approved, c.Env)
	if p.plan != loaded {
		p.Sheet.Warnings = append(p.Sheet.Warnings, `the plan was edited, and the edit is not in force until you run "sluice up"`)
	}
	p.Starts, p.Agents = []string{}, s.startable(p.plan, c)
	for _, t := range p.tasks {
		p.Starts = append(p.Starts, t.Name)
		p.foresee(t, c.Env)
		if err := s.checkProgram(t, c.Prefix, c.Env); err != nil {
			p.Sheet.Warnings = append(p.Sheet.Warnings, err.Error())
		}
	}
	if err := s.checkSpeaker(p.plan, c.Env); err != nil && len(p.Sheet.Roles) > 0 {
		p.Sheet.Warnings = append(p.Sheet.Warnings, err.Error())
	}
	if len(p.tasks) > 0 || p.plan.Base != "" {
		p.Sheet.Base, err = s.baseOf(c, p.plan)
	}
	if err == nil && len(p.tasks) > 0 {
		err = s.checkCommitted(c, p.plan.Contracts, &p.Sheet)
	}
	return p, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// newTasks resolves `sluice new`: one task, or one rival per agent.
func newTasks(p *plan.Plan, given api.NewTask, existing []string) ([]plan.Task, error) {
	for _, name := range given.Task.After {
		if !slices.Contains(existing, name) {
			return nil, fault.Misuse(`%s can't come after %q: there is no such task. List them with "sluice ls"`, given.Task.Name, name)
		}
	}
	agents := given.Agents
	if len(agents) == 0 {
		agents = []string{given.Task.Agent}
	}
	var tasks []plan.Task
	for i, name := range agents {
		t := given.Task
		if t.Agent = name; len(agents) > 1 {
			t.Name, t.Rivals = t.Name+"-"+name, t.Name
			if slices.Contains(agents[:i], name) {
				t.Name += "-" + strconv.Itoa(i+1)
			}
		}
		t, err := p.Resolve(t)
		if err != nil {
			return nil, err
		}
		if t.Budget, err = t.Budget.With(given.Limits); err != nil {
			return nil, err
		}
		tasks = append(tasks, t)
	}
	return tasks, nil
}

func (s *supervisor) checkNames(tasks []plan.Task) (err error) {
	s.locked(func() {
		for _, t := range tasks {
			err = errors.Join(err, s.fleet.CheckName(t.Name))
		}
	})
	return err
}

// foresee adds to the sheet what only the adapters know.
func (p *prospect) foresee(t plan.Task, env []string) {
	warn := func(format string, args ...any) {
		if warning := fmt.Sprintf(format, args...); !slices.Contains(p.Sheet.Warnings, warning) {
			p.Sheet.Warnings = append(p.Sheet.Warnings, warning)
		}
	}
	cli, hooked := cliOf(t)
	if hooked && cli.Setup != nil && !slices.Contains(p.setups, cli.Setup) && !cli.Setup.Done(env) {
		p.setups, p.Unapproved = append(p.setups, cli.Setup), true
		p.Sheet.Commands = append(p.Sheet.Commands, plan.Command{For: "once, for " + cli.Title, Run: cli.Setup.Description})
	}
	if t.Budget.USD == 0 && p.plan.Budget.USD == 0 {
		return
	}
	if _, priced := agent.Estimate(agent.Response{Model: t.Model}, p.plan.Prices); !hooked {
		warn(`Agent %s: a dollar budget is enforced only on what it gives "sluice report".`, t.Agent)
	} else if !cli.Dollars && !priced {
		p.Sheet.MaxUSD = nil
		warn("%s: the dollar budget can't be enforced, because the price of its model is unknown. Name a model, and its price under [prices]", t.Name)
	}
}

func (s *supervisor) startable(p *plan.Plan, c call) []string {
	var found []string
	for _, name := range slices.Concat([]string{p.Defaults.Agent}, agent.Names(), slices.Sorted(maps.Keys(p.Agents))) {
		spec := plan.Task{Agent: name, Command: p.Agents[name].Command}
		if !slices.Contains(found, name) && s.checkProgram(spec, c.Prefix, c.Env) == nil {
			found = append(found, name)
		}
	}
	return found
}

func (s *supervisor) checkProgram(spec plan.Task, prefix string, env []string) error {
	program, advice := "", "Check its name, or give its full path"
	if cli, ok := cliOf(spec); ok {
		program, advice = cli.Program, fmt.Sprintf("Install it with %q, or choose another agent", cli.Install)
	} else if len(spec.Command) > 0 {
		program = spec.Command[0]
	}
	if _, err := holder.LookPath(program, startDir(s.repo.Root, prefix), env); err != nil {
		return fault.Misuse("%s can't start: %s is not on PATH, or can't be run. %s", spec.Name, program, advice)
	}
	return nil
}

// baseOf returns the plan's base, or the branch that the caller has checked out.
func (s *supervisor) baseOf(c call, p *plan.Plan) (base string, err error) {
	if base = p.Base; base == "" {
		repo := s.repo
		if c.Checkout != repo.Root {
			if repo, err = worktree.Open(c, c.Checkout); err != nil {
				return "", err
			}
		}
		return repo.CurrentBranch(c)
	}
	_, err = s.repo.Tip(c, base)
	return base, err
}

func (s *supervisor) launch(c call, req api.LaunchRequest) ([]api.Task, error) {
	tasks, err := s.create(c, req)
	if err != nil {
		return nil, err
	}
	started := []api.Task{}
	for _, t := range tasks {
		err = errors.Join(err, s.awaitStart(c, t))
	}
	s.locked(func() {
		for _, t := range tasks {
			started = append(started, s.describeLocked(t, s.fleet.Clashes()))
		}
	})
	return started, err
}

// create does all that can refuse a launch before it makes anything.
func (s *supervisor) create(c call, req api.LaunchRequest) ([]*task, error) {
	s.creating.Lock()
	defer s.creating.Unlock()
	p, err := s.preview(c, req)
	switch {
	case err != nil:
		return nil, err
	case req.Digest != p.Digest && (req.New == nil || p.Unapproved):
		return nil, fault.Refuse("the plan has changed since you were shown it. Run the command again to see it as it is now")
	}
	for _, t := range p.tasks {
		if err := s.checkProgram(t, c.Prefix, c.Env); err != nil {
			return nil, err
		}
		if t.From != "" {
			if _, err := s.repo.Resolve(c, t.From); err != nil {
				return nil, err
			}
		}
	}
	for _, setup := range p.setups {
		if err := setup.Do(c.Env); err != nil {
			return nil, err
		}
	}
	var created []*fleet.Created
	for _, t := range p.tasks {
		created = append(created, &fleet.Created{Spec: t, Base: p.Sheet.Base, Prefix: c.Prefix})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if before := s.fleet.Plan; p.plan != before {
		if before != nil && !p.Edited {
			s.fleet.Plan = p.plan // the same plan, and this copy knows the values under env
		} else if err := s.commitLocked("", &fleet.Approved{Plan: p.plan}); err != nil {
			return nil, err
		}
		s.tellRewordedLocked(before)
	}
	if req.New == nil || s.context == nil {
		s.context = p.context
	}
	return s.createLocked(c, created...)
}

// createLocked adds tasks in one step, so that none starts before its fellows exist.
func (s *supervisor) createLocked(c call, created ...*fleet.Created) ([]*task, error) {
	if s.leaving {
		return nil, fault.Refuse("the supervisor is shutting down. Run the command again")
	}
	var events []fleet.Event
	var ports []int
	for _, t := range s.fleet.Tasks {
		ports = append(ports, t.Port)
	}
	for _, e := range created {
		e.Provider, e.Port = e.Spec.Agent, s.freePorts(ports)
		if cli, ok := cliOf(e.Spec); ok {
			e.Provider, e.Hooked = cli.Provider(e.Spec.Model), true
		}
		events, ports = append(events, e), append(ports, e.Port)
	}
	if err := s.commitLocked("", events...); err != nil {
		return nil, err
	}
	var tasks []*task
	for _, e := range created {
		t := s.tasks[e.Spec.Name]
		t.env = c.Env
		tasks = append(tasks, t)
	}
	return tasks, nil
}

// freePorts returns the first of ten ports, below the ephemeral range. Each
// repository starts at a place of its own.
func (s *supervisor) freePorts(taken []int) int {
	const lowest, blocks, size = 20000, 1200, 10
	sum := sha256.Sum256([]byte(s.home))
	start := int(binary.BigEndian.Uint16(sum[:]))
	for i := range blocks {
		port := lowest + (start+i)%blocks*size
		if slices.Contains(taken, port) {
			continue
		}
		if probe, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			_ = probe.Close()
			return port
		}
	}
	return lowest + (start+len(taken))%blocks*size
}

func (s *supervisor) fork(c call, req api.ForkRequest) (api.Task, error) {
	original, err := s.placed(req.Task)
	if err == nil {
		err = plan.CheckName(req.New)
	}
	if err != nil {
		return api.Task{}, err
	}
	t, err := s.createFork(c, original, req.New)
	if err != nil {
		return api.Task{}, err
	}
	err = s.awaitStart(c, t)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.describeLocked(t, s.fleet.Clashes()), err
}

func (s *supervisor) createFork(c call, original *task, name string) (*task, error) {
	s.creating.Lock()
	defer s.creating.Unlock()
	state := s.stored(original)
	e := &fleet.Created{Spec: state.Spec, Base: state.Base, Prefix: state.Prefix, ForkOf: original.name}
	if e.Spec.Name = name; e.Spec.Rivals == "" {
		e.Spec.Rivals = original.name
	}
	if cli, ok := cliOf(e.Spec); ok && cli.Forks {
		e.Conversation = state.Conversation
	}
	err := s.checkNames([]plan.Task{e.Spec})
	if err == nil {
		e.Origin, err = s.save(original)
	}
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	tasks, err := s.createLocked(c, e)
	if err != nil {
		return nil, err
	}
	return tasks[0], nil
}
