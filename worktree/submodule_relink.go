package worktree

import (
	"context"
	"path/filepath"
	"strings"
)

// relinkSubmodules attaches again those of a task whose link leads nowhere, or that have no mirror.
func (r *Repo) relinkSubmodules(ctx context.Context, dir string) error {
	subs, err := r.submodules(ctx, dir)
	for _, sub := range subs {
		link := readLine(filepath.Join(sub.dir, ".git"))
		switch gitDir := linkedGitDir(sub.dir); {
		case link == "":
			continue
		case gitDir == "":
			err = sub.relink(ctx, linkedGitDir(dir), link)
		case sub.borrowable() && sameFile(borrowedBy(gitDir), sub.origin.objectDir()):
			err = sub.origin.lendObjects(gitDir, false)
		}
		if err != nil {
			return err
		}
		if linkedGitDir(sub.dir) == "" {
			continue
		}
		if err := sub.origin.relinkSubmodules(ctx, sub.dir); err != nil {
			return err
		}
	}
	return err
}

// relink replaces a link that leads nowhere. If the repository has moved, the submodule keeps its git directory and
// its mirror, which have moved too: the user's copy may be gone, or be a new clone that lacks the task's objects.
func (s submodule) relink(ctx context.Context, parentGitDir, link string) (err error) {
	marker := "/" + filepath.Base(parentGitDir) + "/modules/"
	if at := strings.LastIndex(link, marker); at >= 0 {
		if moved := filepath.Join(parentGitDir, "modules", link[at+len(marker):]); exists(filepath.Join(moved, "HEAD")) {
			s.gitDir = moved
		}
	}
	old := borrowedBy(s.gitDir)
	mirrorDir := filepath.Join(s.origin.top, submoduleMirrors, submoduleOf(old), mirrorName)
	switch {
	case !s.borrowable() && !exists(filepath.Join(s.gitDir, "HEAD")):
		return nil
	case submoduleOf(old) != "" && exists(mirrorDir):
		err = setAlternate(s.gitDir, mirrorDir)
	case old != "" && s.borrowable():
		err = s.origin.lendObjects(s.gitDir, false)
	}
	if err != nil {
		return err
	}
	return s.attach(ctx, false)
}
