package e2e

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"sluice/supervisor/fleet"
)

// gradedOnLow has each task wait only for the merge of low.
func gradedOnLow(t *testing.T, agents string, tasks map[string]string) roleFixture {
	p := newRoleFixture(t)
	p.allPass()
	text := passingCheck
	for task, more := range tasks {
		text += autoTask(task, onLow+more)
	}
	p.up(text + lowTask + panelPlan + agents)
	p.finish("low", "")
	for task := range tasks {
		p.graded(task)
	}
	return p
}

func TestAutoMergeWaitsAfterAChangeOfAgentOrAnAnswer(t *testing.T) {
	t.Parallel()
	p := gradedOnLow(t, "[agents.second]\ncommand = ['listener']\n", map[string]string{"changed": "", "answered": ""})
	p.Must("resume", "changed", "--agent", "second")
	p.speak("answered", "", "ask", "Drop the column?", "--option", "Yes", "--option", "No")
	p.Must("answer", fmt.Sprint(p.item("answered", fleet.Question).ID), "No")
	p.awaitHeard("answered", "No")

	p.Must("merge", "low", "--yes")
	p.waits("changed", "you changed its agent")
	p.waits("answered", "you sent it a message")
	for _, task := range []string{"changed", "answered"} {
		p.handOff(task, "")
		p.Wait(task, fleet.Merged)
	}
}

func TestAutoMergeLeavesATaskToItsPullRequest(t *testing.T) {
	t.Parallel()
	p := newRoleFixture(t)
	p.allPass()
	p.up(passingCheck + autoTask("api", "") + panelPlan)
	p.withForge()
	p.Wait("api", fleet.Working)
	p.edit("api", "api/work.txt", "1\n")
	p.Must("pr", "api", "--yes")
	p.handOff("api", "")
	p.waits("api", "its work goes through a pull request")
}

func TestARefusedMessageHoldsNoAutoMerge(t *testing.T) {
	t.Parallel()
	p := gradedOnLow(t, "", map[string]string{"spent": "", "unstarted": ""})
	p.speak("spent", "", "report", "--turns", "1")
	for _, task := range []string{"spent", "unstarted"} {
		if err := syscall.Kill(*p.Show(task).Pid, syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		p.Eventually(task+"'s agent to end", func() bool { return p.Show(task).Pid == nil })
	}
	p.Must("budget", "spent", "turns=1")
	p.Fails(1, "turns limit", "send", "spent", "Wait.")
	if err := os.Remove(p.Program("listener", "")); err != nil {
		t.Fatal(err)
	}
	p.Fails(1, "could not start", "send", "unstarted", "Wait.")

	p.Must("merge", "low", "--yes")
	p.Wait("spent", fleet.Merged)
	p.Wait("unstarted", fleet.Merged)
}
