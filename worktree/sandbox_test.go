package worktree_test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"sluice/sandbox"
	"sluice/testkit/gitrepo"
)

// sandboxed returns a repository whose sandbox follows *active.
func sandboxed(tb testing.TB, script string, active *bool) *gitrepo.Repo {
	if !sandbox.Probe().Usable {
		tb.Skip(sandbox.Probe().Reason)
	}
	r := gitrepo.New(tb, script)
	r.UseSandbox(r.NewSandbox([]string{r.Top + "/storage"}, func() (bool, []string) { return *active, nil }))
	return r
}

func TestAScanRunsAnAgentsFilterInsideTheSandbox(t *testing.T) {
	t.Parallel()
	for _, active := range []bool{false, true} {
		r := sandboxed(t, "put a a", &active)
		tree := r.Task("job", `git config filter.up.clean "touch '$REPO/escaped' 2>&-; tr a-z A-Z"; put .gitattributes 'b filter=up'; put b text`)
		scan := gitrepo.Must(tree.Scan(t.Context(), r.Base(), ""))(t)
		for _, change := range scan.Changes {
			if change.Path == "b" {
				gitrepo.Equal(t, "the filtered file", r.Sh("echo TEXT | git hash-object --stdin"), string(change.NewBlob))
			}
		}
		gitrepo.Equal(t, "the changes", fmt.Sprint(scan.Paths()), "[.gitattributes b]")
		_, err := os.Stat(r.Root + "/escaped")
		gitrepo.Equal(t, "the filter wrote to the checkout", err == nil, !active)
	}
}

// A small repository is the worst case, since there a scan is little but starting git.
func BenchmarkSandboxScan(b *testing.B) {
	var active bool
	r := sandboxed(b, "for n in $(seq 200); do put src/$n $n; done", &active)
	tree, base := r.Task("job", "true"), r.Base()
	times := map[bool][]time.Duration{}
	for round := 0; b.Loop(); round++ {
		for _, active = range []bool{round%2 == 0, round%2 == 1} {
			gitrepo.Equal(b, "editing", os.WriteFile(tree.Dir+"/src/1", fmt.Append(nil, round, active), 0o644), nil)
			began := time.Now()
			gitrepo.Must(tree.Scan(b.Context(), base, ""))(b)
			times[active] = append(times[active], time.Since(began))
		}
	}
	median := func(list []time.Duration) float64 { slices.Sort(list); return float64(list[len(list)/2]) }
	b.ReportMetric(median(times[true])/median(times[false]), "x-unsandboxed")
}
