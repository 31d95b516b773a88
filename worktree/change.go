package worktree

// OID is a git object's full hash.
type OID string

// Short abbreviates the hash for a message.
func (o OID) Short() string { return string(o[:min(len(o), 8)]) }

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

// Version is a path's mode and content. It is empty where there is no such path.
type Version string

// Was returns the path's version before the change.
func (c Change) Was() Version { return version(c.OldMode, c.OldBlob) }

// Is returns the path's version after the change.
func (c Change) Is() Version { return version(c.NewMode, c.NewBlob) }

func version(mode string, blob OID) Version {
	if mode == "" {
		return ""
	}
	return Version(mode + " " + string(blob))
}

// FileDiff is a Change with its hunks, for reading. Verdicts never use it,
// because it pairs renames up.
type FileDiff struct {
	Change
	RenamedFrom string `json:"renamed_from,omitempty"`
	Generated   bool   `json:"generated,omitempty"` // a lock file, or marked as generated
	Hunks       []Hunk `json:"hunks"`
}

// Versions returns what each path of the files is after the change. A rename has two.
func Versions(files ...FileDiff) map[string]Version {
	versions := map[string]Version{}
	for _, f := range files {
		versions[f.Path] = f.Is()
		if f.RenamedFrom != "" {
			versions[f.RenamedFrom] = ""
		}
	}
	return versions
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
