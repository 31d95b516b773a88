package mergegate_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"sluice/mergegate"
	"sluice/mergegate/secrets"
	. "sluice/testkit/gitrepo"
)

// token is in two parts, so that this file trips no scanner.
const token = "ghp_" + "R8mK2vQ9xL4nB7cT1wZ5yH3jF6dS0aPeUgIo"

func findings(v mergegate.Verdict) string {
	var words []string
	for _, f := range v.Unaccepted() {
		words = append(words, fmt.Sprintf("%s %s:%d", f.Kind, f.Path, f.Line))
	}
	return strings.Join(words, ", ")
}

func TestWhatShouldNeverLandFailsDespiteAWaiver(t *testing.T) {
	t.Parallel()
	const big = "head -c 10485761 /dev/zero >mine/big"
	for name, c := range map[string]struct{ start, work, want string }{
		"token":                    {"", "echo " + token + " >>mine/a", "secret mine/a:10"},
		"token hidden from diffs":  {"put .gitattributes '* -diff'", "put mine/b " + token, "secret mine/b:1"},
		"token moved":              {"put mine/b x " + token, "put mine/b x; put mine/c " + token, ""},
		"value of the environment": {"", "put mine/b x from-the-env", "secret mine/b:2"},
		"value that the plan has":  {"put sluice.toml from-the-env", "put mine/b from-the-env", "secret mine/b:1"},
		"the project's default":    {"put compose.yml from-the-env", "put mine/b from-the-env", ""},
		"absolute link":            {"", "ln -s /etc mine/l", "symlink mine/l:0"},
		"relative link":            {"", "ln -s ../../x mine/l", "symlink mine/l:0"},
		"link by way of another":   {"", "ln -s .. mine/up; ln -s up/../x mine/l", "symlink mine/l:0"},
		"link into .git":           {"", "ln -s ../.git/config mine/l", "symlink mine/l:0"},
		"link pointed elsewhere":   {"ln -s a mine/l", "ln -sf /etc/hosts mine/l", "symlink mine/l:0"},
		"links that stay inside":   {"ln -s /etc mine/old", "ln -s ../other/b mine/l; ln -s loop mine/loop; ln -s nothing mine/m", ""},
		"large file":               {"", big, "large_file mine/big:0"},
		"file grown large":         {"put mine/big small", big, "large_file mine/big:0"},
		"file at the limit":        {"", "head -c 10485760 /dev/zero >mine/big", ""},
		"large file renamed":       {big, "git mv mine/big mine/huge", ""},
		"large file through a filter, as LFS is": {
			"git config filter.lfs.clean 'wc -c'; put .gitattributes 'big filter=lfs'", big, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			y := newFixture(t, c.start, c.work)
			y.sub.Waiver, y.sub.Secrets = "in a hurry", secrets.Known{"from-the-env": "API_TOKEN"}
			v := y.judge()
			Equal(t, "findings", findings(v), c.want)
			Equal(t, "pass", v.Pass, c.want == "")
		})
	}
}

func TestSilentReverts(t *testing.T) {
	t.Parallel()
	const (
		start = "put mine/code 'limit = 10' one two three four five six 'return total'"
		soft  = Follow + "git reset -q --soft main; "
		sync  = Follow + "git merge -q main; "
		own   = "put mine/new n; "
	)
	edit := func(script string) string { return "sed '" + script + "' mine/code >t; mv t mine/code; " }
	base := func(script string) string { return "(cd $REPO; " + script + " save 'Fix the total'); " }
	raise, guard := edit("s/= 10/= 20/"), "echo 'check(the, bounds)' >>mine/code; "
	for name, c := range map[string]struct{ work, want string }{
		"a changed line":               {own + base(raise) + soft, "revert mine/code:1"},
		"a new file":                   {own + base("put mine/fix f;") + soft, "revert mine/fix:1"},
		"a deleted file":               {own + base("rm mine/code;") + soft, "revert mine/code:1"},
		"a binary file":                {own + base(`printf '\0a' >mine/a;`) + soft, "revert mine/a:1"},
		"a mode":                       {own + base("chmod +x mine/a;") + soft, "revert mine/a:0"},
		"beside its own edit":          {edit("s/six/6/") + base(raise) + soft, "revert mine/code:1"},
		"both added at the end":        {"echo 'print(result)' >>mine/code; " + base(guard) + soft, "revert mine/code:9"},
		"two commits to one line":      {own + base(raise) + base(edit("s/= 20/= 30/")) + soft, "revert mine/code:1, revert mine/code:1"},
		"one file of a commit":         {own + base(raise+"put mine/fix f;") + sync + "git checkout -q HEAD~ mine/code", "revert mine/code:1"},
		"only the later commit":        {own + base("put mine/fix f;") + sync + base(raise) + soft, "revert mine/code:1"},
		"a merged branch":              {own + "(cd $REPO; git checkout -qb side; " + raise + "save 'Fix the total'; git checkout -q main; git merge -q --no-ff side); " + soft, "revert mine/code:1"},
		"the base just moved":          {edit("s/six/6/") + base(raise), ""},
		"synced":                       {base(raise) + sync + edit("s/six/6/"), ""},
		"changed the line again":       {base(raise) + sync + edit("s/= 20/= 30/"), ""},
		"edited the new line":          {base(guard) + sync + edit("s/bounds/limits/"), ""},
		"indented the new line":        {base(guard) + sync + edit("s/^check/  check/"), ""},
		"rewrote the new file":         {base("put mine/fix f;") + sync + "put mine/fix other", ""},
		"renamed the new file":         {base("put mine/fix f g h;") + sync + "git mv mine/fix mine/fixed; echo i >>mine/fixed", ""},
		"moved the new line":           {base(guard) + sync + edit("/^check/d") + "put mine/checks 'check(the, bounds)'", ""},
		"deleted the whole old file":   {base(guard) + sync + "rm mine/code", ""},
		"kept part of the change":      {base(raise+guard) + sync + edit("/^check/d"), ""},
		"took back an earlier commit":  {base("put other/b moved;") + "rm mine/code", ""},
		"changed what it was built on": {"(cd $REPO; put mine/fix f; save 'Lower\n\nSluice-Task: lower'); " + sync + "rm mine/fix", ""},
		"the base was reworded":        {"rm mine/code; cd $REPO; git commit -q --amend -m Reworded; cd -; " + soft, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			y := newFixture(t, "save First; "+start, "")
			y.sub.Began, y.sub.BuiltOn = y.Base(), []string{"lower"}
			for part := range strings.SplitSeq(c.work, Follow) {
				Equal(t, "following the user's refs", y.tree.Follow(t.Context()), nil)
				y.agent(part)
			}
			v := y.judge()
			Equal(t, "findings", findings(v), c.want)
			Equal(t, "pass", v.Pass, c.want == "")
			if c.want != "" {
				commit := y.Sh("git log -1 --no-merges --grep Fix --format=%H")[:8]
				y.expect(v, mergegate.StepConflicts, mergegate.Fail, "takes back "+commit+" (Fix the total)")
			}
		})
	}
}

func TestAnAcceptanceCoversOneFindingInOneVersionOfItsFile(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "", "ln -s /etc mine/l; put mine/b "+token)
	first := y.judge().Findings()
	y.sub.Accepted = []string{first[0].Fingerprint}
	Equal(t, "after one", findings(y.judge()), "symlink mine/l:0")
	y.sub.Accepted = append(y.sub.Accepted, first[1].Fingerprint)
	y.agent("put mine/c more; cd $REPO; put other/b moved; save")
	y.expect(y.judge(), mergegate.StepOwnership, mergegate.Warn, "accepted: mine/b:1 holds a token")
	y.agent("put mine/b " + strings.Replace(token, "R8", "S9", 1))
	Equal(t, "with another token", findings(y.judge()), "secret mine/b:1")
}

func TestNoVerdictHoldsASecretThatACheckPrints(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "", "put mine/b "+token+" from-the-env")
	y.check("cat mine/b; echo tidy >>mine/b")
	y.sub.Mask = secrets.Known{"from-the-env": "API_TOKEN"}.Mask
	y.judge()
	var all []mergegate.Verdict
	last := Must(y.gate.Judge(t.Context(), y.sub, func(v mergegate.Verdict) { all = append(all, v) }))(t)
	text := string(Must(json.Marshal(append(all, last)))(t))
	if strings.Contains(text, token) || strings.Contains(text, "from-the-env") || !strings.Contains(text, "+tidy") {
		t.Errorf("the verdicts are %s", text)
	}
}
