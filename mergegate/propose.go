package mergegate

import (
	"fmt"
	"strings"

	"sluice/worktree"
)

// Proposal is a gated commit offered as a pull request.
type Proposal struct {
	Remote string       `json:"remote"` // from worktree.Repo.Remote, which also counts unpushed commits for the confirmation
	Branch string       `json:"branch"` // its name on the remote
	URL    string       `json:"url"`    // empty until the pull request is open
	Commit worktree.OID `json:"commit"` // empty until Sluice has pushed to it
}

// Markdown words the verdict for a pull request.
func (v Verdict) Markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "## Gate\n\nJudged on %s at %s.\n\n", v.Branch, v.Base.Short())
	for _, step := range v.Steps {
		fmt.Fprintf(&text, "- **%s** %s: %s\n", step.Name, step.Status, step.Detail)
		for _, finding := range step.Unlisted() {
			fmt.Fprintf(&text, "  - %s\n", finding)
		}
	}
	return text.String()
}
