package mergegate

import (
	"testing"

	"sluice/plan"
	"sluice/testkit/gitrepo"
)

// BenchmarkDefinitions times what the search for weakened checks adds to a warm
// gate. The task changes 5,000 lines, all of them in tests, which is the worst case.
func BenchmarkDefinitions(b *testing.B) {
	const target = 150 // ms
	r := gitrepo.New(b, `put package.json '{"scripts": {"test": "node --test"}}'; mkdir test
for n in $(seq 100); do
	printf "test('case %d', () => {\n  assert.equal(add(1, 2), sum)\n})\n" $(seq 25) >test/$n.test.js; echo "// $n" >>test/$n.test.js
done`)
	base := r.Base()
	r.Sh(`for f in test/*; do sed s/sum/total/ $f >t; mv t $f; done; save`)
	verdict := Verdict{Base: base, Tree: gitrepo.Must(r.TreeOf(b.Context(), r.Base()))(b)}
	for _, change := range gitrepo.Must(r.Changes(b.Context(), base, verdict.Tree))(b) {
		verdict.Files = append(verdict.Files, File{Change: change})
	}
	for b.Loop() {
		t := &evaluation{Submission: Submission{Checks: []plan.Check{{Run: "npm test"}}}, repo: r.Repo, verdict: verdict}
		gitrepo.Equal(b, "error", t.noteFiles(b.Context()), nil)
		gitrepo.Equal(b, "restorations", len(t.definitions.Restorations), 0)
	}
	spent := b.Elapsed().Seconds() * 1000 / float64(b.N)
	b.ReportMetric(spent, "ms")
	b.ReportMetric(spent/target, "of-target")
}
