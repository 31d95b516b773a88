package mergegate

import (
	"context"
	"fmt"
	"strings"

	"sluice/fault"
	"sluice/plain"
	"sluice/session/holder"
	"sluice/worktree"
)

// Proposal is a gated commit offered as a pull request.
type Proposal struct {
	Remote string       `json:"remote"` // from worktree.Repo.Remote, which also counts unpushed commits for the confirmation
	Branch string       `json:"branch"` // its name on the remote
	URL    string       `json:"url"`    // empty until the pull request is open
	Commit worktree.OID `json:"commit"`
}

// Propose pushes the commit of l, which comes from Commit and is never landed,
// and opens a pull request with gh. Its text is handoff followed by the verdict.
// Pass the last Proposal again to update it. The work has arrived once
// worktree.Repo.Reached(base, Commit, "") says so.
func (g *Gate) Propose(ctx context.Context, l Landing, v Verdict, p Proposal, handoff string, env []string) (Proposal, error) {
	repo := g.repo.WithEnv(env)
	env = environment(env, "GH_PROMPT_DISABLED=1")
	if _, err := holder.LookPath("gh", repo.Root, env); err != nil {
		return p, fault.Refuse(`gh is not on PATH, so nothing was pushed. Install the GitHub CLI and run "gh auth login".`)
	}
	title, err := repo.Subject(ctx, l.To)
	if err != nil {
		return p, err
	}
	if err := repo.Push(ctx, p.Remote, p.Branch, l.To); err != nil {
		return p, err
	}
	p.Commit = l.To
	argv := []string{"gh", "pr", "create", "--base", l.Branch, "--head", p.Branch}
	if p.URL != "" {
		argv = []string{"gh", "pr", "edit", p.URL}
	}
	argv = append(argv, "--title", title, "--body-file", "-")
	out, err := g.runGH(ctx, holder.Command{Argv: argv, Dir: repo.Root, Env: env, Stdin: strings.NewReader(describe(v, handoff))})
	if err != nil {
		return p, fault.Refuse("%s is pushed, but gh could not write its pull request (%w). Fix that and try again.", p.Branch, err)
	}
	if words := strings.Fields(out); len(words) > 0 && p.URL == "" {
		p.URL = plain.Line(words[len(words)-1])
	}
	return p, nil
}

func (g *Gate) runGH(ctx context.Context, command holder.Command) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	out, err := g.Launcher.Output(ctx, command, outputLimit)
	if err == nil && !out.Exit.Success() {
		err = fmt.Errorf("%s: %s", out.Exit, plain.Text(strings.TrimSpace(string(out.Stderr))))
	}
	return string(out.Stdout), err
}

func describe(v Verdict, handoff string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n## Gate\n\nJudged on %s at %s.\n\n", plain.Text(strings.TrimSpace(handoff)), v.Branch, v.Base.Short())
	for _, step := range v.Steps {
		fmt.Fprintf(&text, "- **%s** %s: %s\n", step.Name, step.Status, step.Detail)
		for _, finding := range step.Unlisted() {
			fmt.Fprintf(&text, "  - %s\n", finding)
		}
	}
	return strings.TrimLeft(text.String(), "\n")
}
