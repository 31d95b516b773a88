package worktree_test

import (
	"cmp"
	"testing"

	. "sluice/testkit/gitrepo"
)

// Each case begins with a commit of oops on the base, and a task that starts from
// it and writes own. A scan follows every step, as it would from the watcher.
func TestWorkIsWhatTheAgentChangedWhateverTheBaseDoes(t *testing.T) {
	t.Parallel()
	const (
		reset  = "git reset -q --hard HEAD~"
		other  = "put other o; save"
		rebase = "git rebase -q main"
		sync   = "sync"
	)
	type step struct{ user, agent string }
	for name, c := range map[string]struct {
		steps []step
		want  string
		files string // in the worktree at the end, if that matters
	}{
		"a reset":                 {steps: []step{{user: reset}}},
		"a reset and a sync":      {steps: []step{{user: reset, agent: sync}}, files: "a dir own"},
		"a sync, and then a redo": {steps: []step{{user: "git tag old; " + reset, agent: sync}, {user: "git reset -q --hard old"}}},
		"an amend":                {steps: []step{{user: "put oops fixed; git commit -qa --amend -m Fixed"}}},
		"an amend and a sync": {steps: []step{
			{user: "put oops fixed; git commit -qa --amend -m Fixed", agent: sync},
			{agent: "grep -q fixed oops"},
		}},
		"the agent merges":      {steps: []step{{user: reset + ";" + other, agent: "git merge -q --no-edit main"}}},
		"the agent rebases":     {steps: []step{{user: reset + ";" + other, agent: rebase}, {user: "put later l; save"}}},
		"a rebase, then a sync": {steps: []step{{user: reset + ";" + other, agent: rebase}, {agent: sync}}, files: "a dir other own"},
		"a sync, then a rebase": {steps: []step{{user: reset + ";" + other, agent: sync}, {user: "put later l; save", agent: rebase}}},
		"the agent squashes":    {steps: []step{{user: reset, agent: "git reset -q --soft main; save"}}},
		"it leaves the commit out": {steps: []step{
			{user: reset, agent: "git rebase -q --onto main HEAD~"},
			{user: "put oops oops; save Again"},
		}},
		"a merged commit is reset":  {steps: []step{{user: other, agent: "git merge -q --no-edit main"}, {user: reset}}},
		"a rebased-on one is reset": {steps: []step{{user: other, agent: rebase}, {user: reset + "; put third t; save", agent: rebase}}},
		"an aborted sync": {
			steps: []step{
				{user: reset + "; put own theirs; put other o; save", agent: sync},
				{agent: "git merge --abort"},
				{user: "git rm -q own; save"},
			},
		},
		"the user tries the branch": {steps: []step{{user: "git merge -q sluice/t"}, {agent: "put own more; save"}, {user: reset}}},
		"the agent goes back":       {steps: []step{{agent: "git rebase -q --onto HEAD~2 HEAD~"}}},
		"the agent deletes it":      {steps: []step{{user: "git commit -q --amend -m Reworded", agent: "rm oops"}}, want: "oops own"},
		"it edits a dropped file":   {steps: []step{{user: reset, agent: "put oops mine"}}, want: "conflict in oops"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := New(t, start)
			r.Sh("put oops oops; save Oops")
			tree := r.Task("t", "put own mine; save Own")
			wouldLand(t, r, tree, "")
			for _, step := range c.steps {
				r.Sh(step.user)
				wouldLand(t, r, tree, "")
				if step.agent == sync {
					Must(tree.Sync(t.Context(), r.Base(), ""))(t)
				} else {
					r.In(tree.Dir, step.agent)
				}
				wouldLand(t, r, tree, "")
			}
			want := cmp.Or(c.want, "own")
			Equal(t, "would land", wouldLand(t, r, tree, ""), want)
			if c.files != "" {
				Equal(t, "files", r.In(tree.Dir, "ls | xargs"), c.files)
			}
			s := Must(tree.Remove(t.Context(), false))(t).Snapshot
			r.Sh("git tag -d old >/dev/null 2>&1 || true; git reflog expire --expire=now --all; git gc -q --prune=now")
			Equal(t, "after a restore", wouldLand(t, r, restore(t, r, tree, s), ""), want)
		})
	}
}
