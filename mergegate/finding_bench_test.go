package mergegate

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sluice/mergegate/secrets"
	"sluice/testkit/gitrepo"
)

// BenchmarkFindings times what the search for secrets, links, large files and
// reverts adds to a warm gate. The task adds 5,000 lines to 100 files, and 20
// commits have changed the same files on the base since it began.
func BenchmarkFindings(b *testing.B) {
	const target = 150 // ms
	r := gitrepo.New(b, `for n in $(seq 100); do put src/$n.go "package p$n" '' '' '' ''; done`)
	began := r.Base()
	r.Sh(`for n in $(seq 20); do for f in src/$n.go src/2.go src/99.go; do echo "// change $n" >>$f; done; save; done`)
	base := r.Base()
	// Real source has the words that wake gitleaks' slower rules; this package's own is at hand.
	var source []string
	for _, file := range gitrepo.Must(filepath.Glob("*.go"))(b) {
		source = append(source, strings.SplitAfter(string(gitrepo.Must(os.ReadFile(file))(b)), "\n")...)
	}
	for n := range 100 {
		file := gitrepo.Must(os.OpenFile(fmt.Sprintf("%s/src/%d.go", r.Root, n+1), os.O_APPEND|os.O_WRONLY, 0))(b)
		for line := range 50 {
			gitrepo.Must(file.WriteString(source[(n*50+line)%len(source)]))(b)
		}
		gitrepo.Equal(b, "closing", file.Close(), nil)
	}
	r.Sh("ln -s 1.go src/link; save")
	verdict := Verdict{Base: base, Tree: gitrepo.Must(r.TreeOf(b.Context(), r.Base()))(b)}
	for _, change := range gitrepo.Must(r.Changes(b.Context(), base, verdict.Tree))(b) {
		verdict.Files = append(verdict.Files, File{Change: change})
	}
	known := secrets.Known{}
	for n := range 20 {
		known[fmt.Sprint("a value of the environment ", n)] = "API_TOKEN"
	}
	search := func() {
		t := &evaluation{Submission: Submission{Began: began, Secrets: known}, repo: r.Repo, verdict: verdict, found: secrets.Known{}}
		t.merged.Clean = true
		gitrepo.Equal(b, "content", t.judgeContent(b.Context(), &Step{}), nil)
		gitrepo.Equal(b, "reverts", t.judgeReverts(b.Context(), &Step{}), nil)
	}
	search()
	for b.Loop() {
		search()
	}
	spent := b.Elapsed().Seconds() * 1000 / float64(b.N)
	b.ReportMetric(spent, "ms")
	b.ReportMetric(spent/target, "of-target")
}
