package mergegate_test

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"sluice/mergegate"
	. "sluice/testkit/gitrepo"
)

func (y *fixture) lastRun(v mergegate.Verdict) mergegate.Run {
	runs := v.Step(mergegate.StepChecks).Runs
	return runs[len(runs)-1]
}

func TestWhatSetupGeneratedForAnotherTreeIsNeverTested(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "put mine/schema good", "put mine/new n")
	y.sub.Setup = "mkdir -p node_modules; cp mine/schema node_modules/client"
	y.check("grep -q good node_modules/client")
	y.expect(y.judge(), mergegate.StepChecks, mergegate.Pass, "")
	y.agent("put mine/schema bad")
	y.expect(y.judge(), mergegate.StepChecks, mergegate.Fail, "tests: exit")
	y.agent("put mine/schema good again")
	y.expect(y.judge(), mergegate.StepChecks, mergegate.Pass, "")
}

func TestWhatACheckLeftInTheDependenciesNeverHelpsAnother(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ leave, clean string }{
		"a new file":        {"touch node_modules/extra", "test ! -e node_modules/extra"},
		"a new directory":   {"mkdir -p node_modules/a/b; touch node_modules/a/b/c", "test ! -e node_modules/a"},
		"a patched file":    {"echo v2 >node_modules/dep", "grep -q v1 node_modules/dep"},
		"its time put back": {"cd node_modules; cp -p dep t; echo v2 >dep; touch -r t dep", "grep -q v1 node_modules/dep"},
		"a deleted file":    {"rm node_modules/dep", "test -e node_modules/dep"},
		"a changed mode":    {"chmod +x node_modules/dep", "test ! -x node_modules/dep"},
		"all of it":         {"rm -r node_modules", "test -e node_modules/dep"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			y := newFixture(t, "", "put mine/new 1")
			y.sub.Setup = "mkdir node_modules; echo v1 >node_modules/dep"
			y.check(c.leave, c.clean, c.leave+"; true")
			y.expect(y.judge(), mergegate.StepChecks, mergegate.Pass, "")
			y.agent("put mine/new 2")
			y.check(c.clean)
			y.expect(y.judge(), mergegate.StepChecks, mergegate.Pass, "")
		})
	}
}

func TestABuildServesTheNextCheckButNotTheNextTree(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "", "put mine/new 1")
	const build = "test ! -e target && mkdir target && touch target/app"
	y.check(build, "test -e target/app && test -e "+y.Top+"/healthy")
	y.expect(y.judge(), mergegate.StepChecks, mergegate.Fail, "")
	y.Sh("touch ../healthy")
	y.expect(y.judge(), mergegate.StepChecks, mergegate.Pass, "")
	y.agent("put mine/new 2")
	y.expect(y.judge(), mergegate.StepChecks, mergegate.Pass, "")
}

func TestSetupRunsAgainWhenACopiedFileChanges(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "put .worktreeinclude env.log; put env.log one", "put mine/new 1")
	y.sub.Setup = "mkdir node_modules; cp env.log node_modules/env"
	y.check("cmp env.log node_modules/env")
	y.expect(y.judge(), mergegate.StepChecks, mergegate.Pass, "")
	y.Sh("put env.log two")
	y.check("cmp env.log node_modules/env; grep -q two node_modules/env")
	y.expect(y.judge(), mergegate.StepChecks, mergegate.Pass, "")
}

func TestChecksSeeWhatSetupRegenerates(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "put mine/schema good; put mine/client good; put tests/a.sh false", "put mine/schema bad")
	y.sub.Setup = "cp mine/schema mine/client"
	y.check("true", "grep -q good mine/client")
	y.expect(y.judge(), mergegate.StepChecks, mergegate.Fail, "tests: exit")
	y.agent("put mine/schema good too")
	y.expect(y.judge(), mergegate.StepChecks, mergegate.Pass, "")
	y.sub.Setup = "echo true >tests/a.sh"
	y.check("sh tests/a.sh")
	y.expect(y.judge(), mergegate.StepChecks, mergegate.Fail, "it rewrote tests/a.sh")
}

func TestACheckThatRewritesFilesFailsWithItsDiff(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "", `put mine/new untidy; put 'mine/b c' untidy; printf '\0untidy' >mine/bin; put mine/junk j`)
	y.check(`for f in mine/*; do if grep -q untidy "$f"; then printf '\0tidy' >"$f"; fi; done; rm -f mine/junk; touch mine/a`)
	v := y.judge()
	y.expect(v, mergegate.StepChecks, mergegate.Fail, "tests: it rewrote mine/b c, mine/bin, mine/junk and 1 more")
	Equal(t, "saving the diff", os.WriteFile(y.Top+"/patch", []byte(y.lastRun(v).Patch), 0o600), nil)
	y.agent("git apply " + y.Top + "/patch")
	y.expect(y.judge(), mergegate.StepChecks, mergegate.Pass, "")
}

func TestARememberedPassKeepsItsOutputWithoutSecrets(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "", "put mine/new n")
	y.sub.Env = append(os.Environ(), "WORD=hunter2-hunter2")
	y.sub.Mask = strings.NewReplacer("hunter2-hunter2", "***").Replace
	y.check("echo 3 passed with $WORD")
	y.judge()
	y.sub.Mask = nil
	run := y.lastRun(y.judge())
	Equal(t, "remembered", fmt.Sprint(run.Cached, " ", run.Output), "true 3 passed with ***\n")
	Equal(t, "files with the secret", y.Sh("grep -rl hunter2 ../gate || true"), "")
}

func TestChecksGetAnEnvironmentOfTheirOwn(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "", "put mine/new n")
	y.sub.Env = append(os.Environ(), "CI=", "SLUICE_PORT=3000", "COMPOSE_PROJECT_NAME=app", "NODE_PATH="+y.Root+"/mine")
	y.check(`test "$NODE_PATH" = "$PWD/mine" && echo $CI $SLUICE_PORT $COMPOSE_PROJECT_NAME`)
	first := strings.Fields(y.lastRun(y.judge()).Output)
	if len(first) != 3 || first[0] != "true" || first[1] == "3000" || first[2] == "app" {
		t.Fatalf("got %q", first)
	}
	if server, err := net.Listen("tcp", "127.0.0.1:"+first[1]); err == nil { // or else another test has it by now
		defer server.Close()
		y.agent("put mine/new 2")
		y.sub.Task = "other"
		if second := strings.Fields(y.lastRun(y.judge()).Output); second[1] == first[1] || second[2] == first[2] {
			t.Errorf("got %q after %q", second, first)
		}
	}
}

func TestAHookThatMakesARepositoryLeavesTheRealOneAlone(t *testing.T) {
	t.Parallel()
	const tests = `test -z "$GIT_DIR$GIT_INDEX_FILE" && cd "$(mktemp -d "$TOP/inner.XXXXXX")" &&
		git init -q --bare && git config user.name Fixture`
	y := newFixture(t, hook("pre-commit", tests)+hook("commit-msg", tests), "put mine/new n")
	y.sub.Env, y.sub.Message = append(os.Environ(), "TOP="+y.Top), "Land it"
	before := y.Sh("cat .git/config")
	y.expect(y.judge(), mergegate.StepChecks, mergegate.Warn, "pre-commit hook")
	Equal(t, "config", y.Sh("cat .git/config"), before)
	Equal(t, "repositories made", y.Sh("ls ../inner.*/config | wc -l | xargs"), "2")
}

func TestSetupRunsAgainWhenTheInstallsSettingsChange(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "", "put mine/new 1")
	y.sub.Setup = "mkdir node_modules; echo $NODE_ENV >node_modules/mode"
	for _, mode := range []string{"production", "development"} {
		y.sub.Env = append(os.Environ(), "NODE_ENV="+mode)
		y.check("grep -q " + mode + " node_modules/mode")
		y.expect(y.judge(), mergegate.StepChecks, mergegate.Pass, "")
	}
}
