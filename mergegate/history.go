package mergegate

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"sluice/mergegate/machine"
	"sluice/plain"
)

const (
	historyKept = 90 * 24 * time.Hour // how long the record of a command outlasts its last run
	resultsKept = 7 * 24 * time.Hour  // by when a test runner has dropped a result that nothing has used
)

// history is what the gate has learned about each command, on any tree. Losing it only means learning again.
type history struct {
	mu  sync.Mutex
	dir string
}

// commandRecord is one command's history.
type commandRecord struct {
	Name    string
	Seconds float64 // of the last run that passed, or of the last one if none has
	Demand  demand

	FailedBeside bool            // it failed beside other checks, and then passed alone on the same tree
	Fixed        machine.Address // that it listens on
	PortEvidence portEvidence
	Addresses    []machine.Address // as portUse.ephemeral, of the last run that had any
	Shared       sharedState       `json:",omitzero"`
	LeavesFiles  bool              `json:",omitempty"` // or other data, outside its worktree
	SideEffect   sharedState       `json:",omitzero"`  // the first of its last run
	Habit        cleanupHabit      `json:",omitempty"`
	Logs         []string          `json:",omitempty"` // the files that it adds lines to, and doesn't read
	Sought       []string          `json:",omitempty"` // the files that looked temporary or like logs, until another run used them
	Removes      []string          `json:",omitempty"` // the files under fixed names that it has been seen to remove
	MixedAt      time.Time         `json:",omitzero"`  // when it may last have used another run's server or data
}

func newHistory(gateDir string) *history { return &history{dir: filepath.Join(gateDir, "history")} }

func (j job) historyKey() string { return digest(j.command, j.hook.Script) }

func (h *history) of(key string) commandRecord {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.read(key)
}

func (h *history) read(key string) (record commandRecord) {
	if !load(filepath.Join(h.dir, key), &record) {
		return commandRecord{}
	}
	return record
}

func (h *history) update(j job, edit func(*commandRecord)) {
	h.edit(j.historyKey(), func(r *commandRecord) {
		r.Name = j.name
		edit(r)
	})
}

// edit doesn't wait for the disk, since every command's end goes through it.
func (h *history) edit(key string, edit func(*commandRecord)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	record, file := h.read(key), filepath.Join(h.dir, key)
	edit(&record)
	if data, err := json.Marshal(record); err == nil && os.MkdirAll(h.dir, 0o700) == nil && os.WriteFile(h.dir+".new", data, 0o600) == nil {
		_ = os.Rename(h.dir+".new", file)
	}
}

// withPaths adds to a list of a record, which keeps only the latest few.
func withPaths(known []string, paths ...string) []string {
	const remembered = 16
	all := slices.Concat(paths, slices.DeleteFunc(slices.Clone(known), func(path string) bool { return slices.Contains(paths, path) }))
	return all[:min(len(all), remembered)]
}

// removedNames is those of all commands, since one check may remove what another makes.
func (h *history) removedNames() map[string]bool {
	names := map[string]bool{}
	entries, _ := os.ReadDir(h.dir)
	for _, entry := range entries {
		for _, path := range h.of(entry.Name()).Removes {
			names[path] = true
		}
	}
	return names
}

// learn records a run that was not cut off.
func (r *commandRecord) learn(run Run, e *execution, cpu time.Duration, ports portUse, shared sharedState) {
	if shared.found() || run.Status == Pass && r.Shared == e.before.Shared { // not what a run beside it has just found
		r.Shared = shared
	}
	if e.site.files.watched {
		r.learnEffects(e, run.Status == Pass)
	}
	if len(ports.ephemeral) > 0 {
		r.Addresses = ports.ephemeral
	}
	if ports.fixed != noAddress && (r.Fixed == noAddress || ports.evidence != portOutside) {
		r.Fixed, r.PortEvidence = ports.fixed, ports.evidence
	} else if ports.fixed == noAddress && run.Status == Pass && r.PortEvidence.disprovedBy(ports) {
		r.Fixed, r.PortEvidence = noAddress, ""
	}
	if run.Status != Pass && r.Demand.Known {
		return // it may have stopped early
	}
	// A short command takes little of the machine, however hard it works.
	now := demand{Known: true, Cores: max(cpu, e.runnable).Seconds() / max(run.Seconds, 1), Memory: e.peakMemory}
	if e.overlapped() { // then it may have got less than it wanted
		now.Cores = max(now.Cores, r.Demand.Cores)
	}
	r.Seconds, r.Demand = run.Seconds, now
}

// runsAlone reports whether the plan or its history makes a job exclusive.
func (h *history) runsAlone(j job) bool {
	record := h.of(j.historyKey())
	return j.exclusive || record.FailedBeside || record.Fixed != noAddress || h.sharesState(j)
}

func (h *history) sharesState(j job) bool {
	shared := h.of(j.historyKey()).Shared
	return j.unseen || !j.isolated && shared.found() && !shared.Unseen.knownAhead()
}

// usesData reports whether a job may depend on what an earlier command left outside the worktree, or leave such a thing.
// A plan that sets exclusive either way may know of a database that the gate can't see.
func (h *history) usesData(j job) bool {
	return j.exclusive || j.isolated || h.sharesState(j) || h.of(j.historyKey()).LeavesFiles
}

// demandOf is that of jobs that run in a row.
func (h *history) demandOf(jobs []job) demand {
	total, seconds := demand{Known: true}, 0.0
	for _, j := range jobs {
		record := h.of(j.historyKey())
		if !record.Demand.Known {
			return demand{}
		}
		total.Cores += record.Demand.Cores * max(record.Seconds, 1)
		total.Memory, seconds = max(total.Memory, record.Demand.Memory), seconds+record.Seconds
	}
	total.Cores /= max(seconds, 1)
	return total
}

// ExclusiveCheck is a command that the gate has learned to keep apart from others.
type ExclusiveCheck struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// restricted lists the commands that run alone, and the others that wait for their turn in the merge queue.
func (h *history) restricted() (checks, inTurn []ExclusiveCheck) {
	checks = []ExclusiveCheck{}
	entries, _ := os.ReadDir(h.dir)
	for _, entry := range entries {
		record := h.of(entry.Name())
		check := func(reason string) ExclusiveCheck { return ExclusiveCheck{record.Name, plain.Line(reason)} }
		switch unseen := record.Shared.Unseen; {
		case record.Fixed != noAddress:
			checks = append(checks, check("it listens on the fixed "+record.Fixed.String()))
		case unseen != "":
			checks = append(checks, check(unseen.String()+"; if it shares nothing, set exclusive = false on it, or gate_parallel"))
		case record.Shared.found():
			checks = append(checks, check("it uses "+record.Shared.String()))
		case record.FailedBeside:
			checks = append(checks, check("it failed beside other checks and passed alone"))
		case record.SideEffect.found():
			inTurn = append(inTurn, check("it uses "+record.SideEffect.String()))
		}
	}
	byName := func(a, b ExclusiveCheck) int { return strings.Compare(a.Name, b.Name) }
	slices.SortFunc(checks, byName)
	slices.SortFunc(inTurn, byName)
	return checks, inTurn
}

func (h *history) forgetOld(now time.Time) {
	entries, _ := os.ReadDir(h.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && now.Sub(info.ModTime()) > historyKept {
			_ = os.Remove(filepath.Join(h.dir, entry.Name()))
		}
	}
}
