package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/session/holder"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

// verify checks the promises, after a kill and the one command that followed it.
func (s *storm) verify() {
	s.verifyAgents()
	s.verifyBase()
	s.verifySpend()
	// A landing goes on when only its client was killed, so these may take a moment.
	for _, wrong := range []func() string{s.checkoutChanged, s.fileLost, s.workMisread} {
		var last string
		s.Eventually("what the last line says to be put right", func() bool {
			now := wrong()
			if now != "" && now != last {
				s.t.Log(now)
			}
			if now != "" {
				s.refresh()
			}
			last = now
			return now == ""
		})
	}
}

// verifyAgents allows no time at all: the supervisor that has just answered is
// an ancestor of every agent and tool that is left.
func (s *storm) verifyAgents() {
	supervisor := s.Supervisor()
	for pid, command := range s.Processes() {
		if !strings.HasSuffix(command, "bin/storm-agent") && command != "sleep 86400" {
			continue
		}
		if ancestors := holder.Ancestors(pid); !slices.Contains(ancestors, supervisor) && s.Processes()[pid] == command {
			s.t.Fatalf("process %d runs unsupervised, below %v: %s", pid, ancestors, command)
		}
	}
}

// verifyBase looks at every place where the base has ever been.
func (s *storm) verifyBase() {
	for tree := range strings.FieldsSeq(s.Git("log", "--walk-reflogs", "--format=%T", "main") + " " + s.Git("rev-parse", "main^{tree}")) {
		if !slices.Contains(s.ledger("passed"), tree) {
			s.t.Fatalf("main was at the tree %s, which never passed", tree)
		}
	}
}

// verifySpend wants each turn that was acknowledged, and none twice.
func (s *storm) verifySpend() {
	counted := s.ledger("counted")
	s.refresh()
	reported := s.ledger("reported")
	of := func(task string, ledger []string) int64 {
		return int64(len(slices.DeleteFunc(slices.Clone(ledger), func(name string) bool { return name != task })))
	}
	for _, task := range s.tasks {
		if least, most := of(task.Name, counted), of(task.Name, reported); turnsOf(task) < least || turnsOf(task) > most {
			s.t.Fatalf("%s shows %d turns; it reported %d, of which %d were acknowledged", task.Name, turnsOf(task), most, least)
		}
	}
}

func (s *storm) checkoutChanged() string {
	if mine := s.Read("README.md") + s.Read("staged") + s.Read("untracked"); mine != "mineminemine" {
		s.t.Fatalf("the person's files now hold %q", mine)
	}
	if status := s.Git("--no-optional-locks", "status", "--porcelain", "--ignored"); status != " M README.md\nA  staged\n?? untracked" {
		return "the person's checkout has changed:\n" + status
	}
	if locks := s.Exec("sh", "-c", "ls .git/*.lock .git/refs/heads/*.lock").Stdout; locks != "" {
		return "a lock is in the person's way: " + locks
	}
	return ""
}

// fileLost looks for each file that an agent wrote where its task's state says it is.
func (s *storm) fileLost() string {
	written := s.ledger("written")
	held := map[string]string{} // by closed task: its files, each with its content
	for _, path := range written {
		name, word := filepath.Dir(path), filepath.Base(path)
		task, listed := api.View{Tasks: s.tasks}.Task(name)
		if !listed {
			return name + " is forgotten"
		}
		if stillOpen(task) {
			if content, _ := os.ReadFile(filepath.Join(task.Worktree, path)); string(content) == word+"\n" {
				continue
			}
		} else if held[name] == "" {
			source := "main"
			if task.State == fleet.Discarded {
				source = lastSnapshot(s.Rig, name)
			}
			held[name] = s.Exec("git", "grep", "-e", "-", source, "--", name).Stdout
		}
		if !strings.Contains(held[name], ":"+path+":"+word+"\n") {
			return fmt.Sprintf("%s is lost, and its task is %s", path, task.State)
		}
	}
	return ""
}

// workMisread finds a half-made worktree, or another task's work, taken for an agent's doing.
func (s *storm) workMisread() string {
	for _, task := range s.tasks {
		if i := slices.IndexFunc(task.Touched, func(touch api.Touch) bool { return touch.Bad }); i >= 0 {
			return task.Name + " is said to have touched " + task.Touched[i].Path
		}
	}
	return ""
}

// landEverything shows that no kill left anything stuck: all sound work can
// still reach the base, and then nothing of the tasks is left.
func (s *storm) landEverything() {
	s.Must("down", "--yes")
	s.refresh()
	for _, task := range s.tasks {
		if task.State == fleet.Discarded {
			s.Must("restore", task.Name)
		}
		for _, path := range s.ledger("written") {
			if strings.HasPrefix(path, task.Name+"/broken") {
				s.Must("drop", task.Name, path)
			}
		}
		if task.State != fleet.Merged && !s.try("merge", task.Name) {
			s.Must("discard", task.Name, "--yes") // it had nothing new, or the next loop says so
		}
	}
	for _, path := range s.ledger("written") {
		if s.Exists(path) == strings.Contains(path, "broken") {
			s.t.Errorf("%s is on the base: %t", path, s.Exists(path))
		}
	}
	s.verifyBase()
	s.Git("fsck", "--no-dangling")
	if left := s.Git("worktree", "list"); strings.Contains(left, "/worktrees/") {
		s.t.Errorf("worktrees are left:\n%s", left)
	}
}
