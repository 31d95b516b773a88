package mergegate

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"sluice/plain"
	"sluice/worktree"
)

// FindingKind says which rule a finding breaks.
type FindingKind string

// The kinds of finding.
const (
	WeakenedCheck FindingKind = "weakened_check"
	Secret        FindingKind = "secret"
	SilentRevert  FindingKind = "revert"
	OutsideLink   FindingKind = "symlink"
	LargeFile     FindingKind = "large_file"
)

// Finding is a change that fails the gate until the user accepts it.
type Finding struct {
	Kind FindingKind `json:"kind"`
	Path string      `json:"path"`
	Line int         `json:"line,omitempty"` // 0 if it is about the whole file
	Text string      `json:"text"`           // reads on from "PATH:LINE "
	// Fingerprint is what an acceptance belongs to. It changes whenever the file does.
	Fingerprint string `json:"fingerprint"`
	Accepted    bool   `json:"accepted,omitempty"`
}

// String is safe to print.
func (f Finding) String() string {
	place := f.Path
	if f.Line > 0 {
		place += fmt.Sprintf(":%d", f.Line)
	}
	if f.Accepted {
		place = "accepted: " + place
	}
	return plain.Line(place + " " + f.Text)
}

// Findings lists the findings of all steps, accepted or not.
func (v Verdict) Findings() []Finding {
	var all []Finding
	for _, step := range v.Steps {
		all = append(all, step.Findings...)
	}
	return all
}

// Unaccepted lists the findings that fail the gate.
func (v Verdict) Unaccepted() []Finding {
	return slices.DeleteFunc(v.Findings(), func(f Finding) bool { return f.Accepted })
}

// Version returns what a path would land as. It is empty if the task deletes the path or leaves it alone.
func (v Verdict) Version(path string) worktree.Version {
	if at := slices.IndexFunc(v.Files, func(file File) bool { return file.Path == path }); at >= 0 {
		return v.Files[at].Is()
	}
	return ""
}

func (t *evaluation) fingerprint(f Finding) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %q %q", f.Kind, f.Path, f.Line, t.verdict.Version(f.Path), f.Fingerprint))
	return hex.EncodeToString(sum[:16])
}

// accepted reports whether raise would find f accepted.
func (t *evaluation) accepted(f Finding) bool { return slices.Contains(t.Accepted, t.fingerprint(f)) }

// Listed returns the findings that the step's detail spells out.
func (s Step) Listed() []Finding {
	unlisted := s.Unlisted()
	return slices.DeleteFunc(slices.Clone(s.Findings), func(f Finding) bool { return slices.Contains(unlisted, f) })
}

// Unlisted returns the findings that the step's detail leaves out.
func (s Step) Unlisted() (rest []Finding) {
	listed := map[bool]int{}
	for _, f := range s.Findings {
		if listed[f.Accepted]++; listed[f.Accepted] > findingsInDetail {
			rest = append(rest, f)
		}
	}
	return rest
}

// findingsInDetail is how many findings a step's one line spells out.
const findingsInDetail = 3

// raise fails the step, or only warns if the user accepted this very finding.
// The fingerprint covers the kind, the path and the file's
// content; put anything else that the finding rests on in f.Fingerprint.
func (t *evaluation) raise(step *Step, f Finding) {
	f.Fingerprint, f.Accepted = t.fingerprint(f), t.accepted(f)
	alike := 0
	for _, earlier := range step.Findings {
		if earlier.Fingerprint == f.Fingerprint {
			return
		}
		if earlier.Accepted == f.Accepted {
			alike++
		}
	}
	step.Findings = append(step.Findings, f)
	status, more := Fail, "more findings"
	if f.Accepted {
		status, more = Warn, "more accepted findings"
	}
	switch {
	case alike < findingsInDetail:
		step.note(status, strings.TrimSuffix(f.String(), "."))
	case alike == findingsInDetail:
		step.note(status, more)
	}
	if !slices.Contains(step.Paths, f.Path) {
		step.Paths = append(step.Paths, f.Path)
	}
}
