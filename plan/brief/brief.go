// Package brief composes the one text that an agent is given, the same for
// every CLI. It never holds another agent's goal or transcript.
package brief

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sluice/ownership"
	"sluice/plain"
	"sluice/plan"
	"sluice/plan/handoff"
	"sluice/sandbox"
	"sluice/session/agent"
)

// Input is everything that goes into a brief.
type Input struct {
	Plan        *plan.Plan // for the checks, the contracts, the shared and protected paths and the handoff's cap
	Task        plan.Task
	Granted     []string
	Others      []ownership.Claim
	Contracts   map[string][]File // each contract's files as on the base, by its name
	Context     []File            // from ReadContext
	Upstream    []Upstream        // however many hops away
	Constraints []Constraint      // of landed tasks, until retired
	Subjects    []string          // of the base's latest commits
	Outbox      string
	Sandbox     *sandbox.Policy // nil if none is active
}

// Upstream is what an earlier task handed on. Leave retired constraints out of its handoff.
type Upstream struct {
	Task    string
	Handoff handoff.Handoff
	Reports []File // from ReadReports; shown if the task comes directly before
}

// Constraint is something that later tasks must not break, with its source.
type Constraint struct{ Task, Text string }

type page struct{ strings.Builder }

func (p *page) heading(title string) { fmt.Fprintf(p, "\n## %s\n", title) }

func (p *page) say(format string, args ...any) { fmt.Fprintf(p, "\n"+format+"\n", args...) }

func (p *page) list(title string, items []string) {
	if len(items) == 0 {
		return
	}
	if title != "" {
		p.heading(title)
	}
	p.WriteByte('\n')
	for _, item := range items {
		fmt.Fprintf(p, "- %s\n", strings.ReplaceAll(item, "\n", "\n  "))
	}
}

func (p *page) files(files []File) {
	for _, file := range files {
		if file.ByPath {
			p.say("Read `%s`.", file.Path)
		} else {
			p.say("`%s`:\n\n%s", file.Path, Fence(file.Text))
		}
	}
}

// Fence quotes text in a block of code that nothing in it can close.
func Fence(text string) string {
	longest, run := 2, 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + strings.Trim(text, "\n") + "\n" + fence
}

// Compose writes the brief. Parts with nothing to say are left out.
func Compose(in Input) string {
	var p page
	task := in.Task
	fmt.Fprintf(&p, "# Task: %s\n", task.Name)
	p.say("%s", cmp.Or(strings.TrimSpace(task.Goal), "No goal was given. Wait for the user to tell you."))
	p.list("Acceptance criteria", task.Accept)
	p.list("Read first", task.Inputs)
	p.list("These must exist when you finish", task.Expects)
	p.paths(in)
	for _, contract := range in.Plan.Contracts {
		p.heading("Contract: " + contract.Name)
		p.say("Build to this exactly. Only the user changes it.")
		if contract.Text != "" {
			p.say("%s", strings.TrimSpace(contract.Text))
		}
		p.files(in.Contracts[contract.Name])
	}
	if len(in.Context) > 0 {
		p.heading("Context")
		p.files(in.Context)
	}
	p.upstream(in)
	p.sandbox(in)
	p.limits(in)
	p.heading("When you finish")
	if task.ReadOnly {
		p.say("Put a longer report, if one is needed, in a Markdown file in `%s`. Later tasks are given it.", in.Outbox)
	}
	p.say("Write a handoff of at most %d words to `%s/handoff.md` and run `sluice handoff` on that file, or end with it as your last message. "+
		"Its claims are checked. Only Status (pass, blocked or fail) and Completed are required.\n\n%s", in.Plan.HandoffWords, in.Outbox, Fence(shape))
	if !task.ReadOnly {
		p.title(in)
	}
	return plain.Text(p.String())
}

func (p *page) title(in Input) {
	if in.Plan.History == plan.KeepHistory {
		p.say("The commits that you make are merged too, so give each a message that says what it does and why.")
	}
	if len(in.Subjects) == 0 {
		return
	}
	var subjects []string
	for _, subject := range in.Subjects {
		subjects = append(subjects, plain.Clip(subject, 100))
	}
	p.say("Title names the commit and the pull request, in at most 72 characters. If you hand off again the first one stays, "+
		"unless the change has become something else and you write `New title:` in its place. "+
		"Write it, and any commit message, in the style of this repository's recent commits:\n\n%s", Fence(strings.Join(subjects, "\n")))
}

const shape = `Status: pass | blocked | fail
Title: (a commit subject for the whole change)
## Completed
## Files (each must really have changed)
## Decisions (as key=value where that fits)
## Constraints (what later tasks must not break)
## Next
## Blockers
## Risks
## Contract changes
## Review (what the user should look at)
## Notes (at most 75 words)`

func code(patterns []string) string { return "`" + strings.Join(patterns, "`, `") + "`" }

func describe(m ownership.Map) string {
	if len(m.Except) > 0 {
		return code(m.Owns) + ", except " + code(m.Except)
	}
	return code(m.Owns)
}

func (p *page) paths(in Input) {
	p.heading("Your paths")
	if in.Task.ReadOnly {
		p.say("This task is read-only: change no file in the repository.")
		return
	}
	rules := in.Plan.Rules(in.Task, in.Granted, in.Others)
	lines := []string{"You own " + describe(rules.Map) + "."}
	if len(rules.Map.Owns) == 0 {
		lines[0] = "You may change any path that is not listed below."
		rules.Protect = append(rules.Protect, rules.Map.Except...)
	}
	if also := slices.Concat(rules.Granted, rules.Shared); len(also) > 0 {
		lines = append(lines, "You may also change "+code(also)+".")
	}
	for _, other := range rules.Others {
		if len(other.Map.Owns) > 0 && !slices.Equal(other.Map.Owns, rules.Map.Owns) {
			lines = append(lines, fmt.Sprintf("The task %s owns %s.", other.Task, describe(other.Map)))
		}
	}
	p.list("", append(lines, "The user owns "+code(rules.Protect)+"."))
	p.say("If you need a path that is not yours, don't work around it: run `sluice request PATH --reason \"why\"`. " +
		"Work in this worktree and on its branch; there is no need to commit.")
}

func (p *page) upstream(in Input) {
	var decisions, constraints, questions []string
	from := func(list *[]string, task string, texts ...string) {
		for _, text := range texts {
			if entry := fmt.Sprintf("%s (from %s)", text, task); !slices.Contains(*list, entry) {
				*list = append(*list, entry)
			}
		}
	}
	for _, up := range in.Upstream {
		for _, decision := range up.Handoff.Decisions {
			from(&decisions, up.Task, decision.Text)
		}
		from(&constraints, up.Task, up.Handoff.Constraints...)
		from(&questions, up.Task, up.Handoff.Blockers...)
		if slices.Contains(in.Task.After, up.Task) {
			h := up.Handoff
			p.list("Completed by "+up.Task, h.Completed)
			p.list("Next steps from "+up.Task, h.Next)
			p.list("Notes from "+up.Task, slices.Concat(h.ContractChanges, h.Risks, h.Notes))
			p.files(up.Reports)
		}
	}
	for _, constraint := range in.Constraints {
		from(&constraints, constraint.Task, constraint.Text)
	}
	p.list("Decisions already made", decisions)
	p.list("Constraints you must not break", constraints)
	p.list("Open questions", questions)
}

func (p *page) sandbox(in Input) {
	if in.Sandbox == nil {
		return
	}
	where := "this worktree, "
	if in.Task.ReadOnly {
		where = ""
	}
	lines := []string{fmt.Sprintf("You can write only to %s`%s`, `$TMPDIR` and the usual toolchain caches. Elsewhere you get "+
		`"Permission denied" or "Read-only file system". That is the sandbox: don't use chmod or sudo against it.`, where, in.Outbox)}
	if len(in.Plan.Sandbox.Write) > 0 {
		lines = append(lines, "You can also write to "+code(in.Plan.Sandbox.Write)+".")
	}
	if mode := in.Task.Permissions; len(in.Task.Command) == 0 && (mode == agent.ModeEdits || mode == agent.ModeAuto) {
		lines = append(lines, "Ordinary commands go ahead unasked, but without the user's credentials or other programs' sockets. "+
			"Pushes, deploys, docker, sudo, and cloud, database and network clients wait for the user, so run them apart from the rest.",
			"A shell start-up file that gives a secret, such as `~/.bashrc`, can't be read. You still get its settings when your command, or a bash "+
				"or zsh script, sources it. If another script is denied it, run that with bash, or source the file first and skip it in the script.")
	}
	p.list("Sandbox", append(lines, "If the task needs a command that the sandbox stops, run `sluice outside -- COMMAND ARG...`. "+
		"It waits for the user's yes, so give it a long timeout, and then gives you the output and exit status. "+
		"The user sees the variables that you have set, and the command gets them."))
}

func (p *page) limits(in Input) {
	var checks, limits []string
	for _, check := range in.Plan.Checks {
		checks = append(checks, fmt.Sprintf("%s: `%s`", check.Name, check.Run))
	}
	for _, contract := range in.Plan.Contracts {
		if contract.Check != "" {
			checks = append(checks, fmt.Sprintf("contract %s: `%s`", contract.Name, contract.Check))
		}
	}
	if !in.Task.ReadOnly {
		p.list("Checks that will judge the work", checks)
	}
	if in.Task.Budget != (plan.Budget{}) {
		limits = append(limits, fmt.Sprintf("Your budget is %v. You are held when it is used up.", in.Task.Budget))
	}
	if in.Task.StopIf != "" {
		limits = append(limits, "Stop and hand off as blocked if: "+in.Task.StopIf)
	}
	p.list("Limits", append(limits, "For a decision that is the user's, run `sluice ask \"question\" --option A --option B --recommend 1`."))
}
