package launch

import (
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
	"sluice/supervisor/rolejob"
)

// Draft has the planner write a plan for a goal.
func (l *Launches) Draft(c api.Call, req api.DraftRequest) (drafted api.Drafted, err error) {
	if strings.TrimSpace(req.Goal) == "" || len(req.Goal) > plan.MaxGoalSize {
		return drafted, fault.Misuse("a planner needs a goal, within the limit of %s", plain.Size(plan.MaxGoalSize))
	}
	if drafted.File, err = l.freePlanFile(req.File); err != nil {
		return drafted, err
	}
	approved, names, unmerged := l.current()
	sources := plan.Sources{Root: l.Repo.Root, Config: plan.ConfigPath()}
	loaded, err := plan.Load(sources, names...)
	if err != nil {
		return drafted, err
	}
	// A cloned plan could name any program as the one that takes roles.
	if needs := loaded.UnapprovedForRoles(approved); len(needs) > 0 && !slices.Equal(needs, req.Approved) {
		return api.Drafted{Needs: needs}, nil
	}
	base, _, err := l.Upstreams.BaseFor(c, loaded.Base)
	if err != nil {
		return drafted, err
	}
	tip, err := l.Repo.Tip(c, base)
	if err != nil {
		return drafted, err
	}
	sources.File = drafted.File
	var listed []string
	for _, t := range loaded.Tasks {
		listed = append(listed, t.Name)
	}
	assignment := role.Assignment{Goal: req.Goal, Settled: plannerContext(loaded, names, unmerged), Validate: func(text string) error {
		p, err := plan.LoadDraft(sources, text, names...)
		if err != nil {
			return err
		}
		own := slices.DeleteFunc(slices.Clone(p.Tasks), func(t plan.Task) bool { return slices.Contains(listed, t.Name) })
		if len(own) == 0 {
			return errors.New("the plan has no [[task]] with a new name")
		}
		return errors.Join(l.checkNames(own), p.CheckMaps(own, unmerged))
	}}
	if drafted.Draft, err = l.Roles.Plan(c, loaded, tip, assignment); err != nil {
		return drafted, err
	}
	file, err := os.OpenFile(drafted.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err == nil {
		_, err = file.WriteString(drafted.Text)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return drafted, fmt.Errorf("%w. The draft is among the answers in %s", err, l.Home.Outbox(rolejob.SharedOutbox))
	}
	shown, err := l.preview(c, api.LaunchRequest{File: drafted.File})
	drafted.Summary = shown.Summary
	drafted.Summary.Warnings = append(drafted.Summary.Warnings, drafted.Doubts...)
	return drafted, err
}

// freePlanFile checks the file that the user named, or picks one.
func (l *Launches) freePlanFile(named string) (string, error) {
	taken := func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	switch {
	case taken(named):
		return "", fault.Refuse("%s exists, and the planner overwrites nothing. Name a new file", named)
	case named != "" && !exists(filepath.Dir(named)):
		return "", fault.Misuse("the directory %s doesn't exist. Make it, or name another file", filepath.Dir(named))
	case named != "":
		return named, nil
	}
	path := filepath.Join(l.Repo.Root, plan.FileName)
	for n := 2; taken(path); n++ {
		path = filepath.Join(l.Repo.Root, fmt.Sprintf("sluice-%d.toml", n))
	}
	return path, nil
}

// plannerContext tells the planner what its draft must fit in with. It names no goal.
func plannerContext(p *plan.Plan, names []string, unmerged []plan.Task) string {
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
