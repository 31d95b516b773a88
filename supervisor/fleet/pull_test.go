package fleet

import (
	"testing"
	"time"

	"sluice/plan"
	"sluice/worktree"
)

func TestAnUndoAfterAPullGivesTheEditedMessageBack(t *testing.T) {
	task := &Task{Spec: plan.Task{Name: "api"}}
	f := &Fleet{Tasks: []*Task{task}}
	for _, e := range []Event{
		&MessageEdited{Text: "Mine"},
		&Landed{Landing{Task: "api", Base: "main", From: "a", To: "b"}},
		&Pulled{Base: "main", To: "d", Rebased: map[worktree.OID]worktree.Copy{"b": {Commit: "d", Parent: "c"}}},
		&Undone{},
	} {
		e.apply(f, task, time.Time{})
	}
	if got := task.CommitMessage(); got != "Mine" {
		t.Errorf("the message is %q", got)
	}
}
