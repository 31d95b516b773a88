package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"sluice/testkit/rig"
)

func TestPostHooksFollowALandingUnlessTheTaskChangedThem(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	log := filepath.Join(r.Root, "log")
	r.Setenv("LOG", log)
	shell(t, r, `put hooks/post-commit '#!/bin/sh' 'echo "commit $(git log -1 --format=%s)" >>"$LOG"'
put hooks/post-merge '#!/bin/sh' 'sh tools/refresh.sh "$1" >>"$LOG"'
put tools/refresh.sh 'echo "merge $1 $(git diff --name-only ORIG_HEAD HEAD) $PWD"; test ! -e broken'; chmod +x hooks/*`)
	r.Commit("Add hooks")
	r.Git("config", "core.hooksPath", "hooks")
	for _, c := range []struct{ task, script, log, notice string }{
		{"plain", "put a a", "commit Do plain\nmerge 0 a " + r.Dir + "\n", ""},
		{"hook", `echo 'echo agent >>"$LOG"' >>hooks/post-commit`, "merge 0 hooks/post-commit " + r.Dir + "\n", "post-commit hook was skipped"},
		{"script", "echo '# edited' >>tools/refresh.sh", "commit Do script\nagent\n", "because script changed tools/refresh.sh"},
		{"failing", "put broken b", "commit Do failing\nagent\nmerge 0 broken " + r.Dir + "\n", "post-merge hook failed"},
	} {
		runTask(t, r, c.task, c.script)
		r.Write(log, "")
		if said := r.Must("merge", c.task, "--yes"); r.Read(log) != c.log || !strings.Contains(said, c.notice) {
			t.Errorf("%s: the hooks wrote %q, want %q; want %q in\n%s", c.task, r.Read(log), c.log, c.notice, said)
		}
	}
}

func TestHooksInGitConfigRunLikeHookFiles(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, hook := range [][3]string{
		{"todo", "pre-commit", `test -z "$GIT_DIR" && ! git diff --cached | grep TODO`},
		{"off", "pre-commit", "false"},
		{"trailer", "commit-msg", "echo Hooked: yes >>"},
		{"mark", "post-merge", "touch ../merged"},
	} {
		r.Git("config", "hook."+hook[0]+".event", hook[1])
		r.Git("config", "hook."+hook[0]+".command", hook[2])
	}
	r.Git("config", "hook.off.enabled", "false")
	runTask(t, r, "todo", "put a TODO")
	if r.Exec("git", "hook", "list", "pre-commit").Exit != 0 {
		r.Must("merge", "todo", "--yes") // as this git's own commit would
		t.Skip("git is older than 2.54, and runs no hook from its config")
	}
	r.Fails(1, "pre-commit hook todo: exit", "merge", "todo", "--yes")
	runTask(t, r, "done", "put a done")
	r.Must("merge", "done", "--yes")
	if message := r.Git("log", "-1", "--format=%B"); !strings.Contains(message, "Hooked: yes") || !r.Exists("../merged") {
		t.Errorf("post-merge ran: %t; the message is %q", r.Exists("../merged"), message)
	}
}

func TestEachAgentAndItsChecksHaveAComposeProjectOfTheirOwn(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Setenv("COMPOSE_PROJECT_NAME", "app")
	r.Setenv("LOG", filepath.Join(r.Root, "log"))
	const record = `echo "$COMPOSE_PROJECT_NAME" >>"$LOG"`
	for _, dir := range []string{r.Dir, filepath.Join(r.Root, "elsewhere", "repo")} {
		r.Write(filepath.Join(dir, "sluice.toml"), "[[check]]\nname = 'tests'\nrun = '"+record+"'\n")
		repo := r.In(dir)
		repo.Git("init", "-q")
		repo.Commit("Add the plan")
		for _, task := range []string{"one", "two"} {
			runTask(t, repo, task, record+"; put "+task+" x")
			repo.Must("gate", task)
		}
	}
	if distinct := shell(t, r, `sort -u "$LOG" | grep -c '^sluice-[0-9a-f]*$'`); distinct != "8\n" {
		t.Errorf("want eight names, got\n%s", r.Read(r.Getenv("LOG")))
	}
}
