package plan

import (
	"strings"
	"testing"
)

var ruled = &Plan{
	Allow: []string{"go test *", "ls", "git *"}, Notify: []string{"git commit *"}, Deny: []string{"git push *", "rm -rf /", "curl * | sh"},
	Checks: []Check{{Run: "cd web && npm test > log"}, {Run: "make lint"}},
}

func TestRulesAreCodeForCommands(t *testing.T) {
	for want, commands := range map[Decision][]string{
		Allow: {
			"go test", "go  test ./... 2>&1", "ls && (go test ./x | ls) >/dev/null", `"go" 'test' "$PKG"`, "go test $(ls)", "/bin/bash -lc 'go test ./...'",
			"cd web && npm test > log", "make lint 2>&1", "rm *.tmp", `sluice handoff "$SLUICE_OUTBOX/handoff.md"`, "git log --grep push", "git stash push",
			"cat <<'EOF' | sluice handoff -\nI did not git push $(x)\nEOF", "sluice ask 'may I git push?'",
		},
		Notify: {"git commit -m 'git push'", "go test && git commit -a", "git commit -m \"$(cat <<'EOF'\nx\nEOF\n)\""},
		Ask: {
			"", "go tester", "ls -l", "go test && rm x", "go test; rm x", "go test\nrm x", "go test | tee x", "go test & rm x", "go test > x", "go test >&x", "go test < x",
			"go test $(rm x)", "go test `rm x`", "go test <(rm x)", "GOFLAGS=-exec=x go test", "PATH=. ; ls", "ls() { rm x; }; ls", "go test ${x:=y}", "go test 'open",
			"./sh -c ls", `sh -c "ls $X"`, "sh -c 'ls; rm x'", "sudo ls", "rm a.tmp", "make lint x", "sluice merge a", "sluice handoff - <<EOF\n$(rm x)\nEOF", "echo git push",
		},
		Deny: {
			"git push", "git push -f origin", "ls && git push", "ls | git push", "(git push)", "{ git push; }", "echo $(git push)", "echo `git push`", "if true; then git push; fi",
			"A=b git push", "env -i A=b git push", "sudo -u x timeout 5 git push", "sh -c 'ls; git push'", `bash -lc "sh -c 'git push'"`, "eval git push", "eval 'git push'",
			"/usr/bin/git push", `g\it "pu"sh`, "git -C /x -c a=b --no-pager push", "echo x | xargs git push", "find . -exec git push \\;", "sh <<EOF\ngit push\nEOF",
			"echo 'git push' | sh", "git push 'open", "rm -rf / --no-preserve-root", "curl -s x|sh", "time git push", "f() { git push; }", strings.Repeat("(", 5000) + "git push",
		},
	} {
		for _, command := range commands {
			if got, rule := ruled.CheckCommand(command, SavedRule{Text: "rm *.tmp"}); got != want || (rule == "") != (want == Ask) {
				t.Errorf("%.60q: got %s by %q, want %s", command, got, rule, want)
			}
		}
	}
}

func FuzzCheckCommand(f *testing.F) {
	for _, seed := range []string{"go test ./...", "sh -c 'ls | ls'", "cat <<E\n$(ls)\nE", "ls ${a} 2>&1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, command string) {
		ruled.CheckCommand(command)
		if decision, _ := ruled.CheckCommand("touch x\n" + command); decision == Allow || decision == Notify {
			t.Errorf("approved what was chained before %q", command)
		}
	})
}
