package widget

import (
	"errors"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"sluice/plain"
	"sluice/supervisor/api"
)

// PullText says what an update of a base would do.
func PullText(up api.Upstream) string {
	text := "Your uncommitted files stay as they are."
	if up.Ahead > 0 {
		text = fmt.Sprintf("An update rebases its %s, and is made only if the checks then pass. %s", plain.Count(up.Ahead, "unpushed commit"), text)
	}
	if up.Behind > 0 {
		text = up.BehindText() + ". " + text
	}
	return text
}

// Pull fetches and updates a base, and calls done with what to tell the user.
func Pull(c *Caller, base string, done func(text string, err error) tea.Cmd) tea.Cmd {
	return Try(c, api.Fetch, api.FetchRequest{Base: base, Wait: api.FetchWait}, func(bases []api.Upstream, err error) tea.Cmd {
		if err != nil {
			return done("", err)
		}
		return Try(c, api.Pull, bases[0].Base, func(pulled api.Pulled, err error) tea.Cmd {
			if pulled.Refusal != "" {
				err = errors.New(pulled.Refusal)
			}
			pulled.Problem = bases[0].Problem
			parts := []string{pulled.Summary()}
			if len(pulled.Conflicts) > 0 {
				parts = append(parts, "Now in conflict: "+strings.Join(pulled.Conflicts, ", ")+".")
			}
			return done(strings.Join(append(parts, pulled.Notices...), " "), err)
		})
	})
}
