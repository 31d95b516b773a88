package worktree

import (
	"cmp"
	"compress/zlib"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// TrimMirrors brings the mirrors in line with the user's objects, which frees the room of the files that a gc has deleted.
// No task can read fewer objects afterwards, so agents may go on working.
func (r *Repo) TrimMirrors(ctx context.Context) (err error) {
	r.mirrors.trimming.Lock()
	defer r.mirrors.trimming.Unlock()
	borrowers := r.borrowers()
	for _, m := range r.allMirrors() {
		if !slices.ContainsFunc(borrowers, m.lendsTo) {
			err = errors.Join(err, r.emptyIfUnused(m))
		} else {
			err = errors.Join(err, r.trimMirror(ctx, m))
		}
	}
	return err
}

func (r *Repo) borrowers() []borrower { return borrowersUnder(filepath.Join(r.CommonDir, taskGitDirs)) }

// lendsTo counts in a borrower that looks for this mirror where it was before the repository moved.
func (m mirror) lendsTo(b borrower) bool {
	return b.from.dir == m.dir || !exists(b.from.dir) && submoduleOf(b.from.dir) == submoduleOf(m.dir)
}

func (r *Repo) trimMirror(ctx context.Context, m mirror) error {
	stale, err := r.updateMirror(m)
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
	for _, b := range slices.DeleteFunc(r.borrowers(), func(b borrower) bool { return !m.lendsTo(b) }) {
		packs := filepath.Join(b.objects, "pack")
		_ = os.Mkdir(packs, 0o777) // it is usually there
		for _, name := range indexesLast(pruned) {
			// Without this an agent's gc could drop the pack, in the instant in which the mirror has its objects too.
			if base, isPack := strings.CutSuffix(name, ".pack"); isPack {
				keep := filepath.Join(packs, base+".keep")
				err = os.WriteFile(keep, nil, 0o644)
				defer os.Remove(keep)
			}
			if err = cmp.Or(err, linkFile(draft, packs, name)); err != nil && exists(packs) {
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
func (r *Repo) emptyIfUnused(m mirror) error {
	r.mirrors.mu.Lock()
	defer r.mirrors.mu.Unlock()
	names, _ := listNames(m.dir)
	names = append(slices.DeleteFunc(names, func(name string) bool { return name == "info" }), commitGraphs, commitGraph)
	if !slices.ContainsFunc(names, func(name string) bool { return exists(m.path(name)) }) || slices.ContainsFunc(r.borrowers(), m.lendsTo) {
		return nil
	}
	users, err := filepath.Rel(m.dir, m.objects)
	err = cmp.Or(err, writeFile(m.path(alternatesFile), []byte(users+"\n"), 0o644))
	for _, name := range names {
		if err == nil {
			err = os.RemoveAll(m.path(name))
		}
	}
	return err
}

// packPruned writes to draft the objects that a mirror has only in its stale files, and returns the names of what it wrote.
// A file may be stale because it was damaged, and the user has deleted it. That must not hold up the others.
func (r *Repo) packPruned(ctx context.Context, m mirror, stale []string, draft string) ([]string, error) {
	names, err := listNames(m.path("pack"))
	if err = errors.Join(err, os.RemoveAll(draft), os.MkdirAll(filepath.Join(draft, "pack"), 0o777)); err != nil {
		return nil, err
	}
	var loose, stalePacks, otherPacks []string
	for _, path := range stale {
		if dir, name, _ := strings.Cut(path, "/"); isHash(dir + name) {
			loose = append(loose, dir+name)
		}
	}
	for _, name := range names {
		switch base, isPack := strings.CutSuffix(name, ".pack"); {
		case !isPack || !isObjectFile("pack", name) || !slices.Contains(names, base+".idx"):
		case slices.Contains(stale, "pack/"+name) || slices.Contains(stale, "pack/"+base+".idx"):
			stalePacks = append(stalePacks, name)
		default:
			otherPacks = append(otherPacks, "^"+name)
		}
	}
	git := r.writingTo(draft, m.dir).git.with("GIT_NO_LAZY_FETCH=1")
	git.lowPriority = true
	pack := func(mode string, list, more []string) error {
		if len(list) == 0 {
			return nil
		}
		return git.input(strings.Join(slices.Concat(list, more), "\n")+"\n").
			run(ctx, "pack-objects", "--quiet", "--non-empty", "--threads=1", "--delta-base-offset", mode, filepath.Join(draft, "pruned"))
	}
	if pack("--incremental", loose, nil) != nil {
		loose = slices.DeleteFunc(loose, func(oid string) bool { return isDamaged(m.path(OID(oid).looseName())) })
		if err := pack("--incremental", loose, nil); err != nil {
			return nil, err
		}
	}
	if err := pack("--stdin-packs", stalePacks, otherPacks); ctx.Err() != nil || wasKilled(err) || err != nil && isDiskFull(draft) {
		return nil, cmp.Or(err, ctx.Err())
	} else if err != nil { // the tasks get them as they are, for what can still be read
		for _, name := range stalePacks {
			index := strings.TrimSuffix(name, ".pack") + ".idx"
			if err := errors.Join(linkFile(m.path("pack"), draft, name), linkFile(m.path("pack"), draft, index)); err != nil {
				return nil, err
			}
		}
	}
	written, err := listNames(draft)
	return slices.DeleteFunc(written, func(name string) bool { return !isObjectFile("pack", name) }), err
}

// isDamaged reports whether a loose object's file was cut short or changed.
func isDamaged(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	content, err := zlib.NewReader(file)
	if err == nil {
		_, err = io.Copy(io.Discard, content)
	}
	return err != nil
}
