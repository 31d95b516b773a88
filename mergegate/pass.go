package mergegate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/mergegate/ecosystem"
	"sluice/worktree"
)

// pass is the record of a job that passed on a tree.
type pass struct {
	Run Run
	// LeftFiles says that it left what the next check may need: untracked files such as a build, or data outside the worktree.
	LeftFiles bool
	// Overlapped says that it ran beside others. That is no pass for a job that turns out to need to run alone.
	Overlapped bool
	// Attempt is set if the run was speculative. The pass then stands or falls with the provisional data of that attempt.
	Attempt string `json:",omitempty"`
}

// passesKept bounds the record of passed checks.
const passesKept = 1000

// passRules changes whenever a pass comes to mean more than it did.
const passRules = "3"

// dependsOnBase reports whether a command's result may differ for one tree on two bases.
func dependsOnBase(command string) bool { return strings.Contains(command, "SLUICE_BASE") }

// dependsOnHistory reports whether a command's result may differ between two bases with one tree, as a predicted and the real one are.
func (t *evaluation) dependsOnHistory(command string) bool {
	d := &t.definitions
	reads, known := d.readsHistory[command]
	if !known {
		if reads = ecosystem.ReadsHistory(command, d.task.Merged); d.readsHistory == nil {
			d.readsHistory = map[string]bool{}
		}
		d.readsHistory[command] = reads
	}
	return reads
}

// passFile is where a pass of j on tree is recorded.
func (t *evaluation) passFile(j job, tree worktree.OID) string {
	key := []string{passRules, string(tree), t.conversion, t.Setup, j.command, j.hook.Script}
	if j.readsBase || j.isHook() || dependsOnBase(t.Setup+j.command) {
		key = append(key, string(t.verdict.baseTree))
	}
	if j.readsHistory || t.dependsOnHistory(t.Setup) || t.dependsOnHistory(j.command) {
		key = append(key, string(t.verdict.Base))
	}
	return filepath.Join(t.gate.dir, "passed", digest(key...))
}

func (t *evaluation) recordPass(j job, tree worktree.OID, record pass) {
	file := t.passFile(j, tree)
	if entries, _ := os.ReadDir(filepath.Dir(file)); len(entries) >= passesKept {
		_ = os.RemoveAll(filepath.Dir(file))
	}
	if record.Run.Output = t.mask(record.Run.Output); t.checkWorktree.speculating() {
		record.Attempt = t.checkWorktree.attemptID
	}
	store(file, record)
}

// voidFile goes when the passes do.
func (g *Gate) voidFile(attemptID string) string {
	return filepath.Join(g.dir, "passed", "void-"+attemptID)
}

func (g *Gate) voidPasses(attemptID string) {
	if file := g.voidFile(attemptID); os.MkdirAll(filepath.Dir(file), 0o700) == nil {
		_ = os.WriteFile(file, nil, 0o600)
	}
}

// isVoid reports a speculative pass whose data was taken back, or whose job has turned out to keep data in a file.
func (g *Gate) isVoid(j job, record pass) bool {
	return record.Attempt != "" && (!isGone(g.voidFile(record.Attempt)) || g.history.of(j.historyKey()).SideEffect.File != "")
}

// rememberedPasses returns, for each job, the pass that spares running it, or nil.
func (t *evaluation) rememberedPasses(jobs []job, tree worktree.OID) []*Run {
	runs, laterRuns := make([]*Run, len(jobs)), false
	for i := len(jobs) - 1; i >= 0; i-- {
		var record pass
		if !load(t.passFile(jobs[i], tree), &record) || laterRuns && record.LeftFiles ||
			record.Overlapped && t.gate.history.runsAlone(jobs[i]) || t.gate.isVoid(jobs[i], record) {
			laterRuns = true
			continue
		}
		if record.Attempt != "" && !t.checkWorktree.speculating() {
			t.gate.provisional.accept(record.Attempt)
		}
		record.Run.Name, record.Run.Cached = jobs[i].name, true
		runs[i] = &record.Run
	}
	return runs
}

// withBuilds returns the chosen jobs, and those before them that left files on
// the merged tree, which a chosen one may need.
func (t *evaluation) withBuilds(jobs []job, chosen func(i int) bool) (needed []job) {
	for i, j := range slices.Backward(jobs) {
		var record pass
		if chosen(i) || len(needed) > 0 && load(t.passFile(j, t.verdict.Tree), &record) && record.LeftFiles {
			needed = slices.Insert(needed, 0, j)
		}
	}
	return needed
}
