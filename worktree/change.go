package worktree

// OID is a git object's full hash.
type OID string

// Change is one path that differs between two trees.
type Change struct {
	Path    string `json:"path"`
	OldMode string `json:"old_mode,omitempty"` // empty for a new path
	NewMode string `json:"new_mode,omitempty"` // empty for a deleted path
	OldBlob OID    `json:"old_blob,omitempty"`
	NewBlob OID    `json:"new_blob,omitempty"`
	Added   int    `json:"added"`
	Deleted int    `json:"deleted"`
	Binary  bool   `json:"binary,omitempty"`
}

// FileDiff is a Change with its hunks, for reading. Verdicts never use it,
// because it pairs renames up.
type FileDiff struct {
	Change
	RenamedFrom string `json:"renamed_from,omitempty"`
	Generated   bool   `json:"generated,omitempty"` // a lock file, or marked as generated
	Hunks       []Hunk `json:"hunks"`
}

// Hunk is a run of changed lines with three lines of context.
type Hunk struct {
	OldStart int    `json:"old_start"`
	NewStart int    `json:"new_start"`
	Heading  string `json:"heading,omitempty"`
	// Body is git's own text: each line opens with a space, +, - or \.
	// It is bytes because files need not be UTF-8.
	Body []byte `json:"body"`
}

// The modes of the entries that are not plain files.
const (
	SymlinkMode = "120000"
	GitlinkMode = "160000" // a submodule
)
