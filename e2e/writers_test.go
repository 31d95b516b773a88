package e2e

import (
	"fmt"
	"strings"
	"testing"

	"sluice/supervisor/fleet"
	"sluice/testkit/gitrepo"
)

func TestSyncAndDropLoseNothingOfAnAgentThatKeepsWriting(t *testing.T) {
	t.Parallel()
	for name, each := range map[string]string{
		"writes":  ":",
		"stages":  "git add -A",
		"commits": `git add -A && git commit -qm $n && git rev-parse HEAD >>"$TOP/commits"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newPlainRepoFixture(t, "")
			s.sh("put mine/shared top 1 2 3 4 5 6 7; put ../commits $(git rev-parse HEAD); save")
			s.Must("new", "job", "--yes", "--", "sh", "-c", `n=0; until [ -e "$TOP/enough" ]; do
n=$((n+1)); echo $n >>mine/own; echo $n >>mine/shared; `+each+`; echo $n >"$TOP/count"; sleep 0.005; done`)
			there := s.in(s.Wait("job", fleet.Working).Worktree)
			for round := range 5 {
				s.sh(fmt.Sprintf("sed '1s/.*/top%d/' mine/shared >new; mv new mine/shared; save", round))
				s.Must("sync", "job")
				there.sh("put other/b stray")
				s.Must("drop", "job", "other/b")
			}
			s.sh("touch ../enough")
			s.Wait("job", fleet.Stopped)
			lines := s.sh("seq $(cat ../count)")
			gitrepo.Equal(t, "its own file", there.sh("cat mine/own"), lines)
			gitrepo.Equal(t, "the shared file", there.sh("cat mine/shared"), "top4\n1\n2\n3\n4\n5\n6\n7\n"+lines)
			gitrepo.Equal(t, "commits on no branch", s.sh("git rev-list $(cat ../commits) --not sluice/job"), "")
			s.lands(s.Show("job"), "mine/own mine/shared")
		})
	}
}

func TestAWriterThatCannotBeHeldMakesSyncRefuse(t *testing.T) {
	t.Parallel()
	s := newPlainRepoFixture(t, "")
	s.Must("new", "job", "--yes", "--", "sh", "-c", "exec 3>>mine/a; echo up; read -r line; echo $line >&3")
	s.WaitScreen("job", "up")
	s.sh("put mine/a top 1 2 3; save")
	s.Fails(1, "has mine/a open for writing", "sync", "job")
	s.Must("send", "job", "late")
	gitrepo.Equal(t, "the file", s.Read(s.Wait("job", fleet.Stopped).Worktree+"/mine/a"), "1\n2\n3\nlate\n")
}

func TestSyncAndDropOverwriteNoIgnoredFile(t *testing.T) {
	t.Parallel()
	s := newPlainRepoFixture(t, "")
	s.sh("put kept.log base; git add -f kept.log; save")
	there := s.in(s.open("job", "put notes.log mine; git rm -q --cached kept.log; put kept.log mine").Worktree)
	s.sh("put notes.log base; git add -f notes.log; save")
	s.Fails(1, "ignored file notes.log is in the way", "sync", "job")
	s.Fails(1, "ignored file kept.log is in the way", "drop", "job", "kept.log")
	gitrepo.Equal(t, "the files", there.sh("cat notes.log kept.log | xargs"), "mine mine")
}

func TestASyncThatIsCutOffIsFinished(t *testing.T) {
	t.Parallel()
	s := newPlainRepoFixture(t, "sandbox.enabled = false") // its git kills the supervisor
	task := s.open("job", "put mine/new new")
	s.sh("rm other/b; put other/c c; put mine/a base; save")
	s.Program("git", fmt.Sprintf(`case $* in *checkout-index*) if mkdir "$TOP/killed" 2>&-; then : >mine/a; kill -9 $PPID $$; fi; esac
exec %q "$@"`, realGit(t)))
	s.Fails(3, "went away", "sync", "job")
	s.says("the diff", s.Must("diff", "job"), "+new", "!mine/a", "!other/")
	gitrepo.Equal(t, "the worktree", s.in(task.Worktree).sh("git status --porcelain; cat mine/a other/*; git commit -q --allow-empty -m Unlocked"), "base\nc")
}

func TestDropTellsApartNamesThatAreNotUTF8(t *testing.T) {
	t.Parallel()
	s := newPlainRepoFixture(t, "")
	if s.Exec("touch", "../top\xff").Exit != 0 {
		t.Skip("this file system takes only UTF-8")
	}
	task := s.open("job", `put "$(printf 'top\377')" 1; put "$(printf 'top\376')" 2`)
	s.Fails(1, "could be", "drop", "job", "top\ufffd")
	s.Must("drop", "job", "top\xff")
	gitrepo.Equal(t, "what is left", strings.TrimSpace(s.in(task.Worktree).sh("cat top*")), "2")
}
