package agent

import (
	"fmt"
	"strings"
	"testing"
)

func TestOnlyTheAgentsOwnChangesToVariablesCount(t *testing.T) {
	const task = "PATH=/bin MODE=live A_TOKEN=real"
	for _, c := range []struct{ cli, start, now, want string }{
		{"", "", task + " PWD=/a SLUICE_MODEL=", "{[] []}"},
		{"", "", "PATH=/a:/bin MODE=live PAGER=cat", "{[PAGER=cat PATH=/a:/bin] [A_TOKEN]}"},
		{"codex", "", "PATH=/a/codex-path:/bin MODE=live A_TOKEN=real PAGER=cat TERM=vt100 CODEX_HOME=/a", "{[CODEX_HOME=/a TERM=vt100] []}"},
		{"codex", "PATH=/rc:/bin MODE=live NEW=1", "PATH=/rc:/bin MODE=live NEW=1", "{[] []}"},
		{"codex", "PATH=/rc:/bin MODE=live NEW=1", "PATH=/rc:/bin NEW=2 A_TOKEN=fake PAGER=cat", "{[A_TOKEN=fake NEW=2 PAGER=cat] [MODE]}"},
	} {
		now := strings.Fields(c.now)
		if start := withStartNoted(strings.Fields(c.start)); c.start != "" {
			now = append(now, start[len(start)-1])
		}
		if got := fmt.Sprint(ChangedVariables(c.cli, strings.Fields(task), now)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
