package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

// entry is the task's place in the user's list of worktrees. It shows them the
// worktree, and keeps them from deleting or checking out its branch.
//
// "git worktree repair" points the worktree at its entry, so that has to work as
// a git directory until Sluice has pointed it back: its index follows the branch.
func (t *Tree) entry() string {
	return filepath.Join(t.repo.CommonDir, "worktrees", filepath.Base(t.GitDir))
}

// register writes the entry. Git fails in every checkout on half of one, so it is made elsewhere and moved there.
func (t *Tree) register(ctx context.Context) error {
	draft := t.file(private + "entry")
	files := map[string]string{
		"gitdir": filepath.Join(realPath(t.Dir), ".git") + "\n", "commondir": "../../..\n", "HEAD": "ref: " + heads + t.Branch + "\n",
		rootNote: t.repo.Root,
	}
	reftable := exists(filepath.Join(t.repo.CommonDir, "reftable"))
	if reftable {
		files["HEAD"], files["reftable/tables.list"], files["refs/heads"] = "ref: refs/heads/.invalid\n", "", ""
	}
	if err := errors.Join(os.RemoveAll(draft), writeFiles(draft, files)); err != nil {
		return err
	}
	if reftable {
		if err := t.repo.git.with("GIT_DIR="+draft).run(ctx, "symbolic-ref", "HEAD", heads+t.Branch); err != nil {
			return err
		}
	}
	// The draft lies one level deeper than the entry.
	if err := writeFiles(draft, map[string]string{"commondir": "../..\n"}); err != nil {
		return err
	}
	t.repo.layout.Lock()
	defer t.repo.layout.Unlock()
	if err := errors.Join(t.repo.removeEntry(t.entry()), makeDirs(filepath.Dir(t.entry()))); err != nil {
		return err
	}
	return os.Rename(draft, t.entry())
}

// setEntryIndex gives the entry an index of commit. It starts from another index, for its sparse entries and file times.
func (t *Tree) setEntryIndex(ctx context.Context, index string, commit OID) error {
	draft := filepath.Join(t.entry(), private+"index")
	_ = os.Remove(draft + ".lock")
	if err := copyFile(index, draft); err != nil {
		return err
	}
	if err := t.git.index(draft).set("index.sparse=false").run(ctx, "read-tree", "--reset", "-i", string(commit)); err != nil {
		return err
	}
	return os.Rename(draft, filepath.Join(t.entry(), "index"))
}

// removeEntry takes a worktree off the user's list. Without its gitdir file git passes over an entry.
func (*Repo) removeEntry(entry string) error {
	_ = os.Remove(filepath.Join(entry, "gitdir"))
	return os.RemoveAll(entry)
}

// entriesFor returns the entries that name a worktree at dir.
func (r *Repo) entriesFor(dir string) (found []string) {
	want := filepath.Join(realPath(dir), ".git")
	for _, entry := range r.entries() {
		if named := readLine(filepath.Join(entry, "gitdir")); named == want || filepath.Join(entry, named) == want {
			found = append(found, entry)
		}
	}
	return found
}

// unregister removes every entry for a worktree at dir.
func (r *Repo) unregister(dir string) (err error) {
	r.layout.Lock()
	defer r.layout.Unlock()
	for _, entry := range append(r.entriesFor(dir), r.tree(dir, "").entry()) {
		err = errors.Join(err, r.removeEntry(entry))
	}
	return err
}

// entries returns the git directories of all linked worktrees.
func (r *Repo) entries() (gitDirs []string) {
	parent := filepath.Join(r.CommonDir, "worktrees")
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		gitDirs = append(gitDirs, filepath.Join(parent, entry.Name()))
	}
	return gitDirs
}
