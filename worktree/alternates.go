package worktree

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The mirrors are all in the git directory of the repository that Sluice runs in, those of its submodules too: the user may move
// or delete a submodule's git directory, or run Sluice there as well. A submodule's mirror is in a directory of its own, beside
// a note of where the submodule is now, and a link to its large files, which Git LFS looks for there.
const (
	mirrorName       = private + "objects"
	submoduleMirrors = private + "submodules"
	submoduleNote    = "gitdir"
	submoduleID      = private + "submodule-id" // in the submodule's git directory; it names that directory
)

// submoduleOf returns the id of the submodule whose mirror is in dir, or "" for the repository's own.
func submoduleOf(dir string) string {
	if all, id := filepath.Split(filepath.Dir(dir)); filepath.Base(all) == submoduleMirrors {
		return id
	}
	return ""
}

// mirrorAt finds what the mirror in dir is of.
func mirrorAt(dir string) mirror {
	gitDir := filepath.Dir(dir)
	if note := readLine(filepath.Join(gitDir, submoduleNote)); note != "" && submoduleOf(dir) != "" {
		gitDir = filepath.Join(gitDir, note)
	}
	return mirror{dir, filepath.Join(gitDir, "objects")}
}

func (r *Repo) mirrorDir() string {
	return cmp.Or(r.submoduleMirror, filepath.Join(r.CommonDir, mirrorName))
}

// allMirrors lists the mirrors of the repository and its submodules, whether or not they exist.
func (r *Repo) allMirrors() []mirror {
	all := []mirror{mirrorAt(r.mirrorDir())}
	ids, _ := listNames(filepath.Join(r.CommonDir, submoduleMirrors))
	for _, id := range ids {
		all = append(all, mirrorAt(filepath.Join(r.CommonDir, submoduleMirrors, id, mirrorName)))
	}
	return all
}

// mirrorUnder gives r, a submodule of super, its place for a mirror. Call it before r is shared.
func (r *Repo) mirrorUnder(super *Repo) error {
	r.mirrors, r.top = super.mirrors, cmp.Or(super.top, super.CommonDir)
	r.mirrors.mu.Lock()
	defer r.mirrors.mu.Unlock()
	id := readLine(filepath.Join(r.CommonDir, submoduleID))
	last := filepath.Dir(mirrorAt(filepath.Join(r.top, submoduleMirrors, id, mirrorName)).objects)
	copied := readLine(filepath.Join(last, submoduleID)) == id && !sameFile(last, r.CommonDir)
	if id != slug(id) || copied {
		id = rand.Text()
		if err := writeFile(filepath.Join(r.CommonDir, submoduleID), []byte(id+"\n"), 0o644); err != nil {
			return err
		}
	}
	dir := filepath.Join(r.top, submoduleMirrors, id)
	r.submoduleMirror = filepath.Join(dir, mirrorName)
	place, err := filepath.Rel(dir, r.CommonDir)
	if err == nil && readLine(filepath.Join(dir, submoduleNote)) != place {
		_ = os.Remove(filepath.Join(dir, "lfs"))
		err = writeFile(filepath.Join(dir, submoduleNote), []byte(place+"\n"), 0o644)
	}
	if exists(filepath.Join(r.CommonDir, "lfs")) {
		_ = os.Symlink(filepath.Join(place, "lfs"), filepath.Join(dir, "lfs")) // without it, large files come from the remote
	}
	return err
}

// lendObjects lets a git directory read r's objects. That of a scratch worktree holds no work, so it needs no mirror.
func (r *Repo) lendObjects(gitDir string, scratch bool) error {
	if scratch {
		return setAlternate(gitDir, r.objectDir())
	}
	if err := setAlternate(gitDir, r.mirrorDir()); err != nil {
		return err
	}
	_, err := r.updateMirror(mirrorAt(r.mirrorDir()))
	return err
}

// borrower is a git directory of a task, or of a submodule in one.
type borrower struct {
	objects string
	from    mirror
}

// borrowedBy returns the object directory that a git directory borrows from, or "". The
// path is as git would spell it now, in case the repository was moved and a link left in its place.
func borrowedBy(gitDir string) string {
	first, _, _ := strings.Cut(readLine(filepath.Join(gitDir, "objects", alternatesFile)), "\n")
	if first == "" {
		return ""
	}
	return filepath.Join(realPath(filepath.Dir(first)), filepath.Base(first))
}

// sourceOf is borrowedBy that looks through a mirror.
func sourceOf(gitDir string) string {
	borrowed := borrowedBy(gitDir)
	if filepath.Base(borrowed) == mirrorName {
		return mirrorAt(borrowed).objects
	}
	return borrowed
}

// borrowersUnder lists the git directories at or under dir that read a mirror.
func borrowersUnder(dir string) (found []borrower) {
	borrowed := borrowedBy(dir)
	if filepath.Base(borrowed) == mirrorName {
		found = append(found, borrower{filepath.Join(dir, "objects"), mirrorAt(borrowed)})
	}
	// A submodule that was moved below its old path has its git directory inside the old one.
	var own []string
	if borrowed != "" || readLine(filepath.Join(dir, "HEAD")) != "" {
		own = []string{"objects", "refs", "logs", "lfs", "hooks", "info"}
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() && !slices.Contains(own, entry.Name()) {
			found = append(found, borrowersUnder(filepath.Join(dir, entry.Name()))...)
		}
	}
	return found
}

// updateMirrors lets the task and its submodules read all the objects that the user has now.
func (t *Tree) updateMirrors(ctx context.Context) (err error) {
	// After a move or a copy of the repository, some still name a mirror that is not this one's.
	own := slices.DeleteFunc(borrowersUnder(t.GitDir), func(b borrower) bool { return !strings.HasPrefix(b.from.dir, t.repo.CommonDir+"/") })
	if slices.ContainsFunc(own, func(b borrower) bool { return isEmpty(b.from.objects) }) && t.linked() {
		_ = t.repo.relinkSubmodules(ctx, t.Dir) // its git directory may have moved, or be gone for good
	}
	for _, b := range own {
		_, failed := t.repo.updateMirror(b.from)
		err = errors.Join(err, failed)
	}
	return err
}
