package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// TrimMirrors frees the room of the object files that the user has deleted, which the mirrors still link to.
// No task can read fewer objects afterwards, so agents may go on working.
func (r *Repo) TrimMirrors(ctx context.Context) (err error) {
	r.mirrors.trimming.Lock()
	defer r.mirrors.trimming.Unlock()
	all := []mirror{mirror(r.mirrorDir())}
	for m := range r.mirrors.used.Range {
		all = append(all, m.(mirror))
	}
	for _, b := range r.borrowers() {
		all = append(all, b.from)
	}
	slices.Sort(all)
	for _, m := range slices.Compact(all) {
		err = errors.Join(err, r.trimMirror(ctx, m))
	}
	return err
}

func (r *Repo) borrowers() []borrower { return borrowersUnder(filepath.Join(r.CommonDir, taskGitDirs)) }

// borrowersOf counts in those whose mirror is not where they look for it, since the repository may have moved.
func (r *Repo) borrowersOf(m mirror) []borrower {
	return slices.DeleteFunc(r.borrowers(), func(b borrower) bool { return exists(string(b.from)) && !sameFile(string(b.from), string(m)) })
}

func (r *Repo) trimMirror(ctx context.Context, m mirror) error {
	if !exists(string(m)) {
		return nil
	}
	if unused, err := r.emptyIfUnused(m); unused {
		return err
	}
	stale, err := r.mirrors.update(m)
	if err != nil || len(stale) == 0 {
		return err
	}
	draft := m.path("draft")
	defer os.RemoveAll(draft)
	pruned, err := r.packPruned(ctx, m, stale, draft)
	if err != nil {
		return err
	}
	// A task that is made from here on waits for the lock before it reads anything.
	r.mirrors.mu.Lock()
	defer r.mirrors.mu.Unlock()
	for _, b := range r.borrowersOf(m) {
		packs := filepath.Join(b.objects, "pack")
		_ = os.Mkdir(packs, 0o777) // it is usually there
		for _, name := range indexesLast(pruned) {
			if err := linkFile(draft, packs, name); err != nil && exists(packs) {
				return err
			}
		}
	}
	for _, name := range slices.Backward(indexesLast(stale)) {
		if err := os.Remove(m.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// emptyIfUnused leaves only a pointer to the user's objects, for a clone that was made of a task's worktree.
func (r *Repo) emptyIfUnused(m mirror) (unused bool, err error) {
	r.mirrors.mu.Lock()
	defer r.mirrors.mu.Unlock()
	if len(r.borrowersOf(m)) > 0 {
		return false, nil
	}
	const users = "../objects"
	if readLine(m.path(alternatesFile)) != users {
		err = writeFile(m.path(alternatesFile), []byte(users+"\n"), 0o644)
	}
	names, _ := listNames(string(m))
	for _, name := range names {
		if err == nil && name != filepath.Dir(alternatesFile) {
			err = os.RemoveAll(m.path(name))
		}
	}
	return true, err
}

// packPruned writes to draft the objects that a mirror has only in its stale files, and returns the names of what it wrote.
// Each pack has a .keep file, or an agent's gc could drop it in the instant in which the mirror has its objects too.
func (r *Repo) packPruned(ctx context.Context, m mirror, stale []string, draft string) ([]string, error) {
	var loose, packs strings.Builder
	for _, path := range stale {
		if dir, name, _ := strings.Cut(path, "/"); isHash(dir + name) {
			loose.WriteString(dir + name + "\n")
		}
	}
	names, err := listNames(m.path("pack"))
	for _, name := range names {
		base, isPack := strings.CutSuffix(name, ".pack")
		if !isPack || !isObjectFile("pack", name) || !slices.Contains(names, base+".idx") {
			continue
		}
		if !slices.Contains(stale, "pack/"+name) && !slices.Contains(stale, "pack/"+base+".idx") {
			packs.WriteString("^")
		}
		packs.WriteString(name + "\n")
	}
	if err = errors.Join(err, os.RemoveAll(draft), os.Mkdir(draft, 0o777)); err != nil {
		return nil, err
	}
	git := r.git.with("GIT_DIR="+filepath.Dir(string(m)), "GIT_WORK_TREE="+draft, objectDirVariable+string(m), "GIT_NO_LAZY_FETCH=1")
	git.lowPriority = true
	for mode, list := range map[string]string{"--incremental": loose.String(), "--stdin-packs": packs.String()} {
		hashes, err := git.input(list).output(ctx, "pack-objects", "--quiet", "--non-empty", "--window=0", mode, filepath.Join(draft, "pruned"))
		for hash := range strings.FieldsSeq(hashes) {
			err = errors.Join(err, os.WriteFile(filepath.Join(draft, "pruned-"+hash+".keep"), nil, 0o444))
		}
		if err != nil {
			return nil, err
		}
	}
	return listNames(draft)
}
