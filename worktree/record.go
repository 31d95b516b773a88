package worktree

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

const recordName = private + "record"

// record is what Sluice knows of a task's git directory and can't read from git.
type record struct {
	Base      string            `json:"base"`                // the branch that the task will land on
	Tips      []OID             `json:"tips,omitempty"`      // its latest commits, any of which the agent may have merged
	Checked   [2]OID            `json:"checked"`             // HEAD and MERGE_HEAD when Inherited was brought up to date
	Logged    int               `json:"logged,omitempty"`    // the entries of HEAD's reflog then
	LogSize   int64             `json:"log_size,omitempty"`  // and its bytes
	Emails    []string          `json:"emails,omitempty"`    // in that reflog, which the agent may expire
	LastTip   OID               `json:"last_tip,omitempty"`  // the last of Tips then
	Inherited []OID             `json:"inherited,omitempty"` // as in Snapshot
	Pushed    []OID             `json:"pushed,omitempty"`
	Pulls     []Pull            `json:"pulls,omitempty"`
	Apart     OID               `json:"apart,omitempty"`
	Synced    OID               `json:"synced,omitempty"`
	Published OID               `json:"published,omitempty"` // where Sluice last put the user's copy of the branch
	Pinned    []OID             `json:"pinned,omitempty"`    // the commits under the task's ref in refs/sluice/open
	Files     map[string]string `json:"files,omitempty"`     // a digest of each of the user's files, as it was copied
}

// record reads the record. The caller holds recordMu.
func (t *Tree) record() (rec record) {
	data, _ := os.ReadFile(t.file(recordName))
	_ = json.Unmarshal(data, &rec) // without it, git's own merge base counts
	return rec
}

// updateRecord changes the record.
func (t *Tree) updateRecord(change func(*record) error) error {
	t.recordMu.Lock()
	defer t.recordMu.Unlock()
	if !exists(t.GitDir) {
		return ErrMissing
	}
	rec := t.record()
	before, _ := json.Marshal(rec)
	err := change(&rec)
	if after, _ := json.Marshal(rec); string(after) != string(before) {
		err = errors.Join(err, writeFile(t.file(recordName), after, 0o644))
	}
	return err
}

// makeDirs is os.MkdirAll that never makes a .git. If that is missing the repository has moved, and its old place must stay empty.
func makeDirs(dir string) error {
	if checkout, _, inside := strings.Cut(dir, "/.git/"); inside && !exists(checkout+"/.git") {
		return goneError(checkout)
	}
	return os.MkdirAll(dir, 0o777)
}

// writeFile replaces a file in one step, and makes the directories above it. It
// doesn't wait for the disk, as git doesn't for its own refs.
func writeFile(path string, data []byte, mode os.FileMode) error {
	if err := makeDirs(filepath.Dir(path)); err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(path), "."+rand.Text()+".lock")
	defer os.Remove(temporary)
	if err := os.WriteFile(temporary, data, mode); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

// writeFiles writes text files, by their paths under dir.
func writeFiles(dir string, files map[string]string) (err error) {
	for name, text := range files {
		err = errors.Join(err, writeFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return err
}
