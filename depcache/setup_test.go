package depcache_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/depcache"
	. "sluice/testkit/gitrepo"
)

// npm stands in for the real one, which the end-to-end test uses. It also does what $TOP/also says.
const npm = `#!/bin/sh
echo >>"$TOP/installs"; test ! -e "$TOP/broken" || exit 7
rm -rf node_modules; mkdir -p node_modules/pad/empty node_modules/.bin
cat package-lock.json >node_modules/pad/index.js; echo '{"name": "pad"}' >node_modules/pad/package.json
chmod +x node_modules/pad/index.js; ln -s ../pad/index.js node_modules/.bin/pad
. "$TOP/also"`

type fixture struct {
	t     *testing.T
	top   string
	cache depcache.Cache
	env   []string
}

func newFixture(t *testing.T, also string) *fixture {
	t.Parallel()
	top := Must(filepath.EvalSymlinks(t.TempDir()))(t)
	f := &fixture{t: t, top: top, cache: depcache.In(top + "/state")}
	f.env = []string{"TOP=" + top, "HOME=" + top + "/home", "PATH=" + top + "/bin:/usr/bin:/bin"}
	f.sh(top, "mkdir state home; put bin/npm '"+strings.ReplaceAll(npm, "'", `'\''`)+"'; chmod +x bin/npm; touch installs")
	Equal(t, "writing", os.WriteFile(top+"/also", []byte(also+"\n"), 0o600), nil)
	if !f.cache.HasRoom(0) {
		t.Skip("the disk is nearly full, so nothing would be kept")
	}
	return f
}

func (f *fixture) run(dir, script string) (output string, status int) {
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.Dir, cmd.Env = dir, f.env
	out, err := cmd.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	}
	return strings.TrimSpace(string(out)), status
}

func (f *fixture) sh(dir, script string) string {
	f.t.Helper()
	out, status := f.run(dir, Prelude+script)
	if status != 0 {
		f.t.Fatalf("%s\n%s", script, out)
	}
	return out
}

func (f *fixture) worktree(name, script string) string {
	dir := f.top + "/state/worktrees/" + name
	f.sh(f.top, "mkdir -p "+dir+"; cd "+dir+"; put package.json '{}'; put package-lock.json v1; put source "+name+"\n"+script)
	return dir
}

func (f *fixture) setUp(dir, command string) bool {
	passed, err := f.cache.SetUp(f.t.Context(), depcache.Setup{
		Command: command, Dir: dir, Env: f.env, Say: func(string) {},
		Run: func(script string) int { _, status := f.run(dir, script); return status },
	})
	if err != nil {
		f.t.Error(err)
	}
	return passed
}

func (f *fixture) installs() int { return len(Must(os.ReadFile(f.top + "/installs"))(f.t)) }

func (f *fixture) state(dir string) string {
	return strings.ReplaceAll(f.sh(dir, `find . | sort | while read -r f; do
if test -L "$f"; then echo "$f -> $(readlink "$f")"; elif test -d "$f"; then echo "$f/"; else test ! -x "$f" || echo +x; echo "$f"; cat "$f"; fi
done`), dir, "HERE")
}

// Each case sets up two worktrees. The second must end as a plain shell leaves its twin.
func TestSetupEndsAsIfItHadRunWhole(t *testing.T) {
	const (
		reused, installed = true, false
		husky             = `put package.json '{"scripts": {"prepare": "husky"}}'`
		binary            = `put package-lock.json '{"packages": {"node_modules/pad": {"optionalDependencies": {"bin": "1"}},
"node_modules/bin": {"os": ["linux", "darwin"], "cpu": ["x64", "arm64"]}}}'`
		inWeb = "put web/package.json '{}'; put web/package-lock.json web"
	)
	for name, c := range map[string]struct {
		command, also, both, second, env string
		reused                           bool
	}{
		"a plain install":       {reused: reused},
		"with flags":            {command: "HUSKY=0 npm ci --no-audit --omit=dev >/dev/null 2>&1", reused: reused},
		"then a generator":      {command: "npm ci && cp source node_modules/client", reused: reused},
		"on several lines":      {command: "set -e\nnpm ci # packages\nA=1; echo $A >made\nfalse\ntouch never", reused: reused},
		"after plain commands":  {command: "mkdir logs && cp source .env; npm ci", reused: reused},
		"in a directory":        {command: "cd web && npm ci && cp ../source made", both: inWeb, reused: reused},
		"two of them":           {command: "npm ci && (cd web && npm ci) && touch made", both: inWeb, reused: reused},
		"a missing directory":   {command: "npm ci && cd web && npm ci; touch made", reused: reused},
		"a failure in a chain":  {command: "npm ci && touch made", both: "touch $TOP/broken"},
		"a failure in a list":   {command: "npm ci && export A=1; echo $A >made", both: "touch $TOP/broken"},
		"a failure and set -e":  {command: "set -e; npm ci; touch made", both: "touch $TOP/broken"},
		"a fallback":            {command: "npm ci || touch made"},
		"after a variable":      {command: "export A=1 && npm ci", also: "echo $A >node_modules/a"},
		"a global install":      {command: "npm install --global"},
		"another lock file":     {second: "put package-lock.json v2"},
		"no lock file":          {both: "rm package-lock.json"},
		"an ignored lock file":  {both: "put .npmrc package-lock=false"},
		"an untracked .npmrc":   {second: "put .npmrc omit=dev"},
		"the user's .npmrc":     {second: "put $HOME/.npmrc omit=dev"},
		"another npm":           {second: "echo '# newer' >>$TOP/bin/npm"},
		"NODE_ENV":              {env: "NODE_ENV=production"},
		"a variable it names":   {both: "put .npmrc 'registry=${MIRROR}'", env: "MIRROR=other"},
		"an unrelated variable": {env: "SLUICE_PORT=1", reused: reused},
		"a program it names":    {both: "put .npmrc 'node-options=--require ./hook.js'; put hook.js x"},
		"the project's script":  {both: `put package.json '{"scripts": {"postinstall": "generate"}}'`, also: "cp source node_modules/client"},
		"a package's script":    {also: `echo '{"scripts": {"install": "x"}}' >node_modules/pad/package.json; cp source node_modules/client`},
		"its own path":          {also: `echo "$PWD" >node_modules/pad/shim`},
		"a link outside":        {also: "ln -s ../../other node_modules/other"},
		"a file beside it":      {also: "cp source made"},
		"a rewritten file":      {also: "echo more >>source"},
		"a rewritten lock file": {also: "echo more >>package-lock.json"},
		"packages there before": {second: "put node_modules/planted x"},
		"a directory by its path": {
			both: `put package.json '{"dependencies": {"a": "./a"}}'; cp source a`, also: "cp a node_modules/a", second: "put a new",
		},
		"a tarball outside": {
			both: `put package.json '{"dependencies": {"a": "file:../a.tgz"}}'; cp source ../a.tgz`, also: "cp ../a.tgz node_modules/a",
		},
		"a tarball and paths that are no dependency": {
			both: `put package.json '{"main": "./a.js", "dependencies": {"a": "file:a.tgz", "b": "~1.0.0", "c": "me/c"}}'`, reused: reused,
		},
		"npm's dependencies script": {both: `put package.json '{"scripts": {"dependencies": "x"}}'`, also: "cp source node_modules/client"},
		"a package's binary":        {both: binary, also: "mkdir node_modules/bin", reused: reused},
		"a binary that didn't come": {both: binary},
		"a workspace's program":     {both: `put cli/package.json '{"bin": "main.js"}'; put cli/main.js x`, also: "chmod +x cli/main.js"},
		"husky": {
			both: husky, reused: reused,
			also: `printf '#!/bin/sh\nmkdir -p .husky/_ .git; touch .husky/_/h .git/config\n' >node_modules/.bin/husky
chmod +x node_modules/.bin/husky; node_modules/.bin/husky`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.also)
			if c.command == "" {
				c.command = "npm ci"
			}
			f.setUp(f.worktree("first", c.both), c.command)
			if c.env != "" {
				f.env = append(f.env, c.env)
			}
			script := c.both + "\n" + c.second + "\nput source second"
			second, twin := f.worktree("second", script), f.worktree("twin", script)
			before := f.installs()
			passed := f.setUp(second, c.command)
			Equal(t, "reused", f.installs() == before, c.reused)
			_, status := f.run(twin, c.command)
			Equal(t, "passed", passed, status == 0)
			Equal(t, "files", f.state(second), f.state(twin))
		})
	}
}

func TestNoWriteReachesAnotherWorktree(t *testing.T) {
	const entry = "$TOP/state/dependencies/*"
	for name, damage := range map[string]string{
		"in the first worktree":   "echo bad >$TOP/state/worktrees/first/node_modules/pad/index.js",
		"in the cache":            "rm -r " + entry + "/ready; cd " + entry + "/original/files/*/pad; cp -p index.js ../t; echo v9 >index.js; touch -r ../t index.js",
		"a mode in the cache":     "chmod -x " + entry + "/*/files/node_modules/pad/index.js",
		"a file less":             "rm " + entry + "/*/files/node_modules/pad/package.json",
		"a file more in the copy": "cd " + entry + "/ready/files/node_modules; touch pad/empty/planted",
		"a broken list":           "for f in " + entry + "/*/contents; do echo x >$f; done",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "")
			first := f.worktree("first", "put source same")
			f.setUp(first, "npm ci")
			want := f.state(first)
			f.cache.Prepare(t.Context())
			f.sh(f.top, `touch began; until touch now; test -n "$(find now -newer began)"; do :; done; `+damage)
			for _, name := range []string{"second", "third"} {
				dir := f.worktree(name, "put source same")
				f.setUp(dir, "npm ci")
				Equal(t, name, f.state(dir), want)
				f.sh(dir, "echo bad >node_modules/pad/index.js")
			}
		})
	}
}

func TestWhatSetupLinksFromAStoreBecomesACopy(t *testing.T) {
	f := newFixture(t, "")
	dir := f.worktree("first", "put $TOP/store good; chmod +x $TOP/store")
	f.setUp(dir, `mkdir .venv; ln "$TOP/store" .venv/file`)
	Equal(t, "the copy, then the store", f.sh(dir, "test -x .venv/file; cat .venv/file; echo bad >.venv/file; cat $TOP/store"), "good\ngood")
}

func TestWorktreesThatStartTogetherInstallOnce(t *testing.T) {
	f := newFixture(t, "")
	var dirs []string
	for i := range 5 {
		dirs = append(dirs, f.worktree(fmt.Sprint(i), "put source same"))
	}
	var all sync.WaitGroup
	for _, dir := range dirs {
		all.Go(func() { f.setUp(dir, "npm ci") })
	}
	all.Wait()
	Equal(t, "installs", f.installs(), 1)
	for _, dir := range dirs {
		Equal(t, "the package", f.sh(dir, "cat node_modules/.bin/pad"), "v1")
	}
}

func TestTheCacheIsBoundedAndExpires(t *testing.T) {
	f := newFixture(t, "")
	for i := range 6 {
		f.setUp(f.worktree(fmt.Sprint(i), fmt.Sprint("put package-lock.json ", i)), "npm ci")
		f.cache.Prepare(t.Context())
	}
	Equal(t, "installs kept", f.cache.Usage().Installs, 4)
	Equal(t, "spare copies", f.sh(f.top, "ls -d state/dependencies/*/ready | wc -l | xargs"), "1")
	f.cache.Prune(time.Now().Add(depcache.Lifetime - time.Hour))
	Equal(t, "installs within the week", f.cache.Usage().Installs, 4)
	f.cache.Prune(time.Now().Add(depcache.Lifetime))
	Equal(t, "usage after it", f.cache.Usage(), depcache.Usage{})
}
