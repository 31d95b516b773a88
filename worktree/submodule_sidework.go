package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

// submoduleWork is the branches and stashes in one submodule. keepSubmodules has kept their commits.
type submoduleWork struct {
	Branches refs
	On       string // the branch that is checked out, if any
	Stashes  []Stash
}

func (r *Repo) submoduleWorkFile(name string) string { return r.keptDir(name, "submodules.gob") }

// eachOwnSubmodule visits the submodules under dir that borrow from the user's, with their paths from there.
func (r *Repo) eachOwnSubmodule(ctx context.Context, dir string, visit func(path string, git runner) error) error {
	if !exists(filepath.Join(dir, ".gitmodules")) {
		return nil
	}
	subs, err := r.submodules(ctx, dir)
	for _, sub := range subs {
		if sub.populated() && sub.ours() {
			err = errors.Join(err, visit(sub.path, r.git.in(sub.dir)),
				sub.origin.eachOwnSubmodule(ctx, sub.dir, func(path string, git runner) error { return visit(sub.path+"/"+path, git) }))
		}
	}
	return err
}

// keepSubmoduleWork notes the branches and stashes of the task's submodules, for a restore.
func (t *Tree) keepSubmoduleWork(ctx context.Context) error {
	all := map[string]submoduleWork{}
	err := t.repo.eachOwnSubmodule(ctx, t.Dir, func(path string, git runner) error {
		branches, err := git.output(ctx, "for-each-ref", "--format=%(objectname) %(refname)", heads)
		on, _ := git.optional(ctx, "symbolic-ref", "--quiet", "HEAD")
		all[path] = submoduleWork{Branches: parseRefs(branches), On: on, Stashes: listStashes(ctx, git)}
		return err
	})
	file := t.repo.submoduleWorkFile(t.name())
	switch {
	case err != nil:
		return err
	case len(all) == 0:
		return os.RemoveAll(file)
	}
	return writeGob(file, all)
}

// restoreSubmoduleWork gives new submodules what keepSubmoduleWork noted under a name. It leaves out
// what the user's submodule no longer has, such as a branch of their own that they have deleted.
func (t *Tree) restoreSubmoduleWork(ctx context.Context, name string) error {
	var all map[string]submoduleWork
	if readGob(t.repo.submoduleWorkFile(name), &all); len(all) == 0 {
		return nil
	}
	return t.repo.eachOwnSubmodule(ctx, t.Dir, func(path string, git runner) (err error) {
		work := all[path]
		for ref, commit := range work.Branches {
			_ = git.run(ctx, "update-ref", ref, string(commit))
		}
		if head, _ := git.oid(ctx, "rev-parse", "HEAD"); work.On != "" && work.Branches[work.On] == head {
			err = git.run(ctx, "symbolic-ref", "HEAD", work.On)
		}
		_ = git.run(ctx, "update-ref", "-d", "refs/stash") // the copy of the user's
		for _, stash := range work.Stashes {
			_ = storeStash(ctx, git, stash)
		}
		return errors.Join(err, ctx.Err())
	})
}
