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
	if f.Line == 0 {
		return plain.Line(f.Path + " " + f.Text)
	}
	return plain.Line(fmt.Sprintf("%s:%d %s", f.Path, f.Line, f.Text))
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

// findingsInDetail is how many findings a step's one line spells out.
const findingsInDetail = 3

// raise fails the step, or only warns if the user accepted this very finding,
// which it reports. The fingerprint covers the kind, the path and the file's
// content; put anything else that the finding rests on in f.Fingerprint.
func (t *trial) raise(step *Step, f Finding) (accepted bool) {
	var version worktree.Version
	if at := slices.IndexFunc(t.verdict.Files, func(file File) bool { return file.Path == f.Path }); at >= 0 {
		version = t.verdict.Files[at].Is()
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %q %q", f.Kind, f.Path, f.Line, version, f.Fingerprint))
	f.Fingerprint = hex.EncodeToString(sum[:16])
	f.Accepted = slices.Contains(t.Accepted, f.Fingerprint)
	alike := 0
	for _, earlier := range step.Findings {
		if earlier.Fingerprint == f.Fingerprint {
			return f.Accepted
		}
		if earlier.Accepted == f.Accepted {
			alike++
		}
	}
	step.Findings = append(step.Findings, f)
	status, prefix := Fail, ""
	if f.Accepted {
		status, prefix = Warn, "accepted: "
	}
	switch {
	case alike < findingsInDetail:
		step.note(status, prefix+strings.TrimSuffix(f.String(), "."))
	case alike == findingsInDetail:
		step.note(status, prefix+"more findings")
	}
	if !slices.Contains(step.Paths, f.Path) {
		step.Paths = append(step.Paths, f.Path)
	}
	return f.Accepted
}
