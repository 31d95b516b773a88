package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/plain"
	"sluice/plan"
	"sluice/supervisor/api"
	"sluice/supervisor/role"
)

func (s *supervisor) draft(c call, req api.DraftRequest) (drafted api.Drafted, err error) {
	if strings.TrimSpace(req.Goal) == "" || len(req.Goal) > plan.MaxGoalSize {
		return drafted, fault.Misuse("a planner needs a goal, within the limit of %s", plain.Size(plan.MaxGoalSize))
	}
	if drafted.File, err = s.freePlanFile(req.File); err != nil {
		return drafted, err
	}
	approved, names, unmerged := s.standing()
	sources := plan.Sources{Root: s.repo.Root, Config: plan.ConfigPath()}
	st := &sitting{env: c.Env}
	if st.plan, err = plan.Load(sources, names...); err != nil {
		return drafted, err
	}
	// A cloned plan could name any program as the one that takes roles.
	if needs := st.plan.UnapprovedForRoles(approved); len(needs) > 0 && !slices.Equal(needs, req.Approved) {
		return api.Drafted{Needs: needs}, nil
	}
	base, err := s.baseOf(c, st.plan)
	if err != nil {
		return drafted, err
	}
	if st.tree, err = s.repo.Tip(c, base); err != nil {
		return drafted, err
	}
	sources.File = drafted.File
	var listed []string
	for _, t := range st.plan.Tasks {
		listed = append(listed, t.Name)
	}
	assignment := role.Assignment{Goal: req.Goal, Settled: settled(st.plan, names, unmerged), Validate: func(text string) error {
		p, err := plan.LoadDraft(sources, text, names...)
		if err != nil {
			return err
		}
		own := slices.DeleteFunc(slices.Clone(p.Tasks), func(t plan.Task) bool { return slices.Contains(listed, t.Name) })
		if len(own) == 0 {
			return errors.New("the plan has no [[task]] with a new name")
		}
		return errors.Join(s.checkNames(own), p.CheckMaps(own, unmerged))
	}}
	e := &errand{name: planner}
	s.locked(func() {
		s.errandLocked(c, e, func(ctx context.Context) (refusal error) {
			err := s.sit(ctx, st, func(panel role.Panel) { drafted.Draft, refusal = panel.Plan(ctx, assignment) })
			return errors.Join(err, refusal)
		})
	})
	if <-e.done; e.err != nil {
		return drafted, e.err
	}
	file, err := os.OpenFile(drafted.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err == nil {
		_, err = file.WriteString(drafted.Text)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return drafted, fmt.Errorf("%w. The draft is among the answers in %s", err, s.home.Outbox("_all"))
	}
	prospect, err := s.preview(c, api.LaunchRequest{File: drafted.File})
	drafted.Sheet = prospect.Sheet
	drafted.Sheet.Warnings = append(drafted.Sheet.Warnings, drafted.Doubts...)
	return drafted, err
}

// freePlanFile checks the file that the person named, or picks one.
func (s *supervisor) freePlanFile(named string) (string, error) {
	taken := func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	switch {
	case taken(named):
		return "", fault.Refuse("%s exists, and the planner overwrites nothing. Name a new file", named)
	case named != "" && !exists(filepath.Dir(named)):
		return "", fault.Misuse("the folder %s doesn't exist. Make it, or name another file", filepath.Dir(named))
	case named != "":
		return named, nil
	}
	path := filepath.Join(s.repo.Root, plan.FileName)
	for n := 2; taken(path); n++ {
		path = filepath.Join(s.repo.Root, fmt.Sprintf("sluice-%d.toml", n))
	}
	return path, nil
}

// settled tells the planner what its draft must fit in with. It names no goal.
func settled(p *plan.Plan, names []string, unmerged []plan.Task) string {
	var lines []string
	for _, check := range p.Checks {
		lines = append(lines, fmt.Sprintf("- The check %s runs `%s`.", check.Name, check.Run))
	}
	lines = append(lines, "- No task may change: "+strings.Join(p.Protected(), ", "))
	if len(p.Shared) > 0 {
		lines = append(lines, "- Shared: "+strings.Join(p.Shared, ", "))
	}
	if len(names) > 0 {
		lines = append(lines, "- These task names are taken: "+strings.Join(names, ", "))
	}
	for _, t := range slices.Concat(unmerged, p.Tasks) {
		line := fmt.Sprintf("- The task %s owns: %s", t.Name, strings.Join(t.Owns, ", "))
		if open := slices.ContainsFunc(unmerged, func(u plan.Task) bool { return u.Name == t.Name }); len(t.Owns) > 0 &&
			(open || !slices.Contains(names, t.Name)) && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}
