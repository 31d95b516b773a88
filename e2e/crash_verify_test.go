package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sluice/session/holder"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

// verify checks the promises, after a kill and the one command that followed it.
func (s *faultRun) verify() {
	s.verifyAgents()
	s.verifyBase()
	s.verifySpend()
	// A landing goes on when only its client was killed, so these may take a moment.
	for _, wrong := range []func() string{s.checkoutChanged, s.fileLost, s.commitLost, s.workMisread} {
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
func (s *faultRun) verifyAgents() {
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

// verifySpend wants each turn that was acknowledged, and none twice.
func (s *faultRun) verifySpend() {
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

func (s *faultRun) checkoutChanged() string {
	if mine := s.Read("README.md") + s.Read("staged") + s.Read("untracked"); mine != "mineminemine" {
		s.t.Fatalf("the user's files now hold %q", mine)
	}
	if status := s.Git("--no-optional-locks", "status", "--porcelain", "--ignored"); status != " M README.md\nA  staged\n?? untracked" {
		return "the user's checkout has changed:\n" + status
	}
	if locks := s.Exec("sh", "-c", "ls .git/*.lock .git/refs/heads/*.lock").Stdout; locks != "" {
		return "a lock is in the user's way: " + locks
	}
	return ""
}

// fileLost looks for each file that an agent wrote where its task's state says it is.
func (s *faultRun) fileLost() string {
	written := s.ledger("written")
	held := map[string]string{} // by closed task: its files, each with its content
	for _, path := range written {
		name, word := filepath.Dir(path), filepath.Base(path)
		task, listed := api.View{Tasks: s.tasks}.Task(name)
		if !listed {
			return name + " is forgotten"
		}
		if stillOpen(task) {
			content, _ := os.ReadFile(filepath.Join(task.Worktree, path))
			notes, _ := os.ReadFile(filepath.Join(task.Worktree, name, "notes"))
			if string(content) == word+"\n" && slices.Contains(strings.Fields(string(notes)), word) {
				continue
			}
		} else if held[name] == "" {
			source := "main"
			if task.State == fleet.Discarded {
				source = lastSnapshot(s.Rig, name)
			}
			held[name] = s.Exec("git", "grep", "-e", "-", source, "--", name).Stdout
		}
		if !holdsWrite(held[name], path) {
			return fmt.Sprintf("%s or its line in the notes is lost, and its task is %s", path, task.State)
		}
	}
	return ""
}

// holdsWrite looks for one write of an agent in the output of git grep.
func holdsWrite(found, path string) bool {
	task, line := filepath.Dir(path), ":"+filepath.Base(path)+"\n"
	return strings.Contains(found, ":"+path+line) && strings.Contains(found, ":"+task+"/notes"+line) && !strings.Contains(found, ":"+task+"/obsolete:")
}

// commitLost looks for each commit that git acknowledged to an agent on the user's refs.
func (s *faultRun) commitLost() string {
	if commits := s.ledger("commits"); len(commits) > 0 {
		if result := s.Exec("git", slices.Concat([]string{"rev-list"}, commits, []string{"--not", "--glob=refs/*"})...); result.Exit != 0 || result.Stdout != "" {
			return "commits are on no ref: " + result.Stdout + result.Stderr
		}
	}
	return ""
}

// workMisread finds a half-made worktree, or another task's work, taken for an agent's doing.
func (s *faultRun) workMisread() string {
	for _, task := range s.tasks {
		if i := slices.IndexFunc(task.Touched, func(touch api.Touch) bool { return touch.Bad }); i >= 0 {
			return task.Name + " is said to have touched " + task.Touched[i].Path
		}
	}
	return ""
}

// landEverything shows that no kill left anything stuck: all sound work can
// still reach the base, and then nothing of the tasks is left.
func (s *faultRun) landEverything() {
	s.Must("down", "--yes")
	for _, task := range s.tasks {
		if stillOpen(task) && s.Exists(task.Worktree+"/.git") {
			s.Git("-C", task.Worktree, "fsck", "--no-dangling")
		}
	}
	s.refresh()
	for _, task := range s.tasks {
		if task.State == fleet.Merged {
			continue
		}
		if task.State == fleet.Discarded {
			s.Must("restore", task.Name)
		}
		for _, touch := range s.Show(task.Name).Touched {
			if strings.Contains(touch.Path, "broken") {
				s.Must("drop", task.Name, touch.Path)
			}
		}
		if !s.merge(false, task.Name) {
			s.Must("discard", task.Name, "--yes") // it had nothing new, or the next loop says so
		}
	}
	for _, path := range s.ledger("written") {
		if s.Exists(path) == strings.Contains(path, "broken") {
			s.t.Errorf("%s is on the base: %t", path, s.Exists(path))
		}
	}
	s.verifyBase()
	if lost := s.commitLost(); lost != "" {
		s.t.Error(lost)
	}
	s.Git("fsck", "--no-dangling")
	if left := s.Git("worktree", "list"); strings.Contains(left, "/worktrees/") {
		s.t.Errorf("worktrees are left:\n%s", left)
	}
}

// verifyBase looks at every landing in the base's reflog: its tree has passed, and it holds no change that its task's agent never makes.
func (s *faultRun) verifyBase() {
	for line := range strings.Lines(s.Git("log", "--walk-reflogs", "--format=%H %T %gs", "main")) {
		fields := strings.Fields(line)
		if !strings.Contains(line, " sluice: merge ") || s.landings[fields[0]] {
			continue
		}
		s.landings[fields[0]] = true
		if !slices.Contains(s.ledger("passed"), fields[1]) {
			s.t.Fatalf("main was at the tree %s, which never passed", fields[1])
		}
		task, commit := fields[4], fields[0]
		for change := range strings.SplitSeq(s.Git("diff-tree", "-r", "--no-commit-id", "--name-status", commit), "\n") {
			if !strings.HasPrefix(change[1:], "\t"+task+"/") || (change[0] == 'D') != (change[1:] == "\t"+task+"/obsolete") {
				s.t.Fatalf("the landing of %s, %s, holds a change that its agent never made: %s", task, commit, change)
			}
		}
		if patch := s.Git("diff-tree", "-p", "-U0", commit, "--", task+"/notes"); notAppended.MatchString(patch) {
			s.t.Fatalf("the landing of %s, %s, does more than add to the notes:\n%s", task, commit, patch)
		}
	}
}

// notAppended matches a patch's line that takes one away, or that brings back one of the user's.
var notAppended = regexp.MustCompile(`(?m)^(-([^-]|$)|\+user )`)

// verifyLanded wants a landing to hold all that its task had written before it was asked for.
func (s *faultRun) verifyLanded(task, commit string, written, rewritten []string) {
	landed := s.Exec("git", "grep", "-e", "-", commit, "--", task).Stdout
	for _, path := range written {
		if filepath.Dir(path) == task && !strings.Contains(path, "broken") && !holdsWrite(landed, path) {
			s.t.Errorf("the landing of %s, %s, lacks %s", task, commit, path)
		}
	}
	others := func(path string) bool { return filepath.Dir(path) != task }
	if rewritten = slices.DeleteFunc(slices.Clone(rewritten), others); len(rewritten) > 0 {
		words := slices.DeleteFunc(s.ledger("written"), others)
		s.verifyBulk(task, commit, words[slices.Index(words, rewritten[len(rewritten)-1]):])
	}
}

// verifyBulk wants each rewritten file to hold one of the words. If there are several, the agent may have been just about to write it.
func (s *faultRun) verifyBulk(task, commit string, words []string) {
	files := strings.Fields(s.Git("ls-tree", "--name-only", commit, task+"/"))
	found := s.Exec("git", "grep", "-e", "-", commit, "--", task+"/bulk*").Stdout
	for n := 1; n <= 40; n++ {
		path := fmt.Sprint(task, "/bulk", n)
		holds := func(word string) bool { return strings.Contains(found, ":"+path+":"+filepath.Base(word)+"\n") }
		empty := slices.Contains(files, path) && !strings.Contains(found, ":"+path+":")
		if !slices.ContainsFunc(words, holds) && (!empty || len(words) == 1) {
			s.t.Errorf("the landing of %s, %s, lacks the last version of %s, which is one of %q", task, commit, path, words)
		}
	}
}
