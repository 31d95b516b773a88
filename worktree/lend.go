package worktree

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A repository lends its objects from a directory that has objects, lfs and the mirror side by side, since Git LFS looks for
// the large files beside what is borrowed. That is its git directory. For a submodule it is one in the superproject's, with
// symbolic links to the first two: the user may move or delete the submodule's git directory, or run Sluice there too.
const (
	mirrorName       = private + "objects"
	submoduleLenders = private + "submodules"
)

func (r *Repo) lender() string { return cmp.Or(r.submoduleLender, r.CommonDir) }

func (r *Repo) mirrorDir() string { return filepath.Join(r.lender(), mirrorName) }

// lendThrough makes r the submodule at path of the repository super. Call it before r is shared.
func (r *Repo) lendThrough(super *Repo, path string) error {
	name := fmt.Sprintf("%s-%.4x", slug(path), sha256.Sum256([]byte(path)))
	r.submoduleLender, r.mirrors = filepath.Join(super.lender(), submoduleLenders, name), super.mirrors
	for _, part := range []string{"objects", "lfs"} {
		link := filepath.Join(r.submoduleLender, part)
		target, err := filepath.Rel(realPath(r.submoduleLender), filepath.Join(realPath(r.CommonDir), part))
		if have, _ := os.Readlink(link); err == nil && have != target {
			draft := link + "." + rand.Text()
			err = cmp.Or(makeDirs(r.submoduleLender), os.Symlink(target, draft), os.Rename(draft, link))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// lendObjects lets a git directory read r's objects. That of a scratch worktree holds no work, so it needs no mirror.
func (r *Repo) lendObjects(gitDir string, scratch bool) error {
	if scratch {
		return setAlternate(gitDir, filepath.Join(r.lender(), "objects"))
	}
	if err := setAlternate(gitDir, r.mirrorDir()); err != nil {
		return err
	}
	_, err := r.updateMirror(mirror(r.mirrorDir()))
	return err
}

// mirrorsUnder lists the mirror of a lender and those of its submodules, whether or not they exist.
func mirrorsUnder(lender string) []mirror {
	all := []mirror{mirror(filepath.Join(lender, mirrorName))}
	names, _ := listNames(filepath.Join(lender, submoduleLenders))
	for _, name := range names {
		all = append(all, mirrorsUnder(filepath.Join(lender, submoduleLenders, name))...)
	}
	return all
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

// borrowersUnder lists the git directories at or under dir that read a mirror.
func borrowersUnder(dir string) (found []borrower) {
	borrowed := borrowedBy(dir)
	if filepath.Base(borrowed) == mirrorName {
		found = append(found, borrower{filepath.Join(dir, "objects"), mirror(borrowed)})
	}
	if borrowed != "" || readLine(filepath.Join(dir, "HEAD")) != "" {
		dir = filepath.Join(dir, "modules")
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			found = append(found, borrowersUnder(filepath.Join(dir, entry.Name()))...)
		}
	}
	return found
}

// updateMirrors lets the task and its submodules read all the objects that the user has now.
func (t *Tree) updateMirrors(ctx context.Context) (err error) {
	// After a move or a copy of the repository, some still name a mirror that is not this one's.
	own := slices.DeleteFunc(borrowersUnder(t.GitDir), func(b borrower) bool { return !strings.HasPrefix(string(b.from), t.repo.CommonDir+"/") })
	if slices.ContainsFunc(own, func(b borrower) bool { return isEmpty(b.from.source("")) }) && t.linked() {
		_ = t.repo.relinkSubmodules(ctx, t.Dir) // its git directory may have moved, or be gone for good
	}
	for _, b := range own {
		_, failed := t.repo.updateMirror(b.from)
		err = errors.Join(err, failed)
	}
	return err
}
