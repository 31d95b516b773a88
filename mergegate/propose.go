package mergegate

import (
	"bytes"
	"context"
	"fmt"
	"io"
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
	out, err := runGH(ctx, holder.Command{Argv: argv, Dir: repo.Root, Env: env}, strings.NewReader(describe(v, handoff)))
	if err != nil {
		return p, fault.Refuse("%s is pushed, but gh could not write its pull request (%w). Mend that and try again.", p.Branch, err)
	}
	if words := strings.Fields(out); len(words) > 0 && p.URL == "" {
		p.URL = plain.Line(words[len(words)-1])
	}
	return p, nil
}

func runGH(ctx context.Context, command holder.Command, body io.Reader) (string, error) {
	var stdout, stderr bytes.Buffer
	command.Stdin, command.Stdout, command.Stderr = body, &stdout, &stderr
	tree, err := holder.Start(command)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, tree.Stop)()
	if exit := tree.Wait(); !exit.Success() {
		return "", fmt.Errorf("%s: %s", exit, plain.Text(strings.TrimSpace(stderr.String())))
	}
	return stdout.String(), nil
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
