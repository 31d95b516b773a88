package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/plain"
)

// Sync brings base into the worktree and returns the paths that conflict, which
// are left for the agent as git merge leaves them. It keeps a snapshot first,
// and commits uncommitted work to the task's branch.
//
// since is as for Merge, but pass it only if base holds that work already;
// after a sync it is no longer needed.
func (t *Tree) Sync(ctx context.Context, base, since OID) ([]string, error) {
	s, err := t.Save(ctx)
	if err != nil {
		return nil, err
	}
	if len(s.Unmerged) > 0 {
		return nil, fault.Refuse("%s still has a conflict from an earlier merge. Have the agent settle it, then sync again.", plain.Line(s.Unmerged[0]))
	}
	if doing := underWay(t.GitDir); doing != "" && s.Merging == "" {
		return nil, fault.Refuse("A %s is under way in the worktree. Have the agent finish or abort it, then sync again.", doing)
	}
	if synced, err := t.repo.Contains(ctx, s.Commit, base); synced || err != nil {
		return nil, err
	}
	work := s.Commit
	if committed, err := t.repo.TreeOf(ctx, s.Head); err != nil {
		return nil, err
	} else if committed == s.Tree && s.Merging == "" {
		work = s.Head
	}
	incoming, work, err := t.repo.graft(ctx, base, work, since)
	if err != nil {
		return nil, err
	}
	git := t.git.asSluice().set("branch." + t.Branch + ".mergeOptions=")
	if err := git.run(ctx, "reset", "--quiet", "--mixed", string(work), "--"); err != nil {
		return nil, err
	}
	err = git.run(ctx, "merge", "--quiet", "--strategy=ort", "--ff", "--commit", "--no-edit", "--no-autostash",
		"--no-gpg-sign", "--no-verify-signatures", "-m", "Bring in the base", string(incoming))
	if err == nil {
		return nil, t.repo.fillSubmodules(ctx, t.Dir, false)
	}
	if state, _ := readStatus(ctx, t.git, "--untracked-files=no"); len(state.unmerged) > 0 {
		return state.unmerged, nil
	}
	return nil, err
}

// Drop takes back the task's changes to files or folders, so that none
// of them would land. It keeps a snapshot first. base and since are as for Merge.
func (t *Tree) Drop(ctx context.Context, base, since OID, paths ...string) error {
	asked := map[string]bool{}
	for _, path := range paths {
		asked[filepath.Clean(path)] = true
	}
	s, err := t.Save(ctx)
	if err != nil {
		return err
	}
	// Not today's base: its later edits would then count as the task's own.
	source, err := t.repo.origin(ctx, base, s.Commit, since)
	if err != nil {
		return err
	}
	changes, err := t.repo.rawChanges(ctx, source, s.Tree)
	if err != nil {
		return err
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool {
		path := c.Path
		for path != "." && !asked[path] {
			path = filepath.Dir(path)
		}
		return path == "."
	})
	if len(changes) == 0 {
		return fault.Refuse(`The task has not changed %s. "sluice show" lists its paths, from the repository's root.`, plain.Line(strings.Join(paths, ", ")))
	}
	var added, restored []string
	for _, c := range changes {
		if c.OldMode == "" {
			added = append(added, c.Path)
		} else {
			restored = append(restored, c.Path)
		}
	}
	if err := updateIndex(ctx, t.git, added, "--force-remove"); err != nil {
		return err
	}
	if err := removeFiles(t.Dir, added); err != nil || len(restored) == 0 {
		return err
	}
	err = t.git.paths(literal(restored)).run(ctx, "checkout", "--quiet", "--ignore-skip-worktree-bits",
		"--pathspec-from-file=-", "--pathspec-file-nul", string(source))
	if err == nil && slices.ContainsFunc(changes, func(c Change) bool { return c.OldMode == GitlinkMode }) {
		return t.repo.fillSubmodules(ctx, t.Dir, false)
	}
	return err
}

// removeFiles deletes files under dir, and the folders that this leaves empty.
func removeFiles(dir string, paths []string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range paths {
		if err := root.Remove(path); err != nil && !os.IsNotExist(err) {
			return err
		}
		for parent := filepath.Dir(path); parent != "."; parent = filepath.Dir(parent) {
			if info, err := root.Lstat(parent); err != nil || !info.IsDir() || root.Remove(parent) != nil {
				break
			}
		}
	}
	return nil
}
