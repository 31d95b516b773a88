package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// adoptStashes moves to the task what was stashed while "git worktree repair" had the worktree
// pointing at its entry. Such a stash names the entry's branch, which no other checkout can be on.
// Each is stored before it is dropped, so after a crash this starts over and loses nothing.
func (t *Tree) adoptStashes(ctx context.Context) error {
	repaired, err := os.Stat(filepath.Join(t.Dir, ".git"))
	if err != nil {
		return err
	}
	// An older one is from when all worktrees shared the stash, and stays where the user knows it to be.
	stashes := slices.DeleteFunc(t.repo.sharedStashes(ctx, t.Branch), func(s Stash) bool {
		made, _ := t.repo.git.line(ctx, "log", "-1", "--no-show-signature", "--format=%ct", string(s.Commit), "--")
		seconds, _ := strconv.ParseInt(made, 10, 64)
		return seconds < repaired.ModTime().Unix()-1 // git's clock is coarser than the file's
	})
	own := parseStashes(readLine(t.file("logs/refs/stash")))
	for _, stash := range stashes {
		if !slices.ContainsFunc(own, func(s Stash) bool { return s.Commit == stash.Commit }) {
			if err := errors.Join(t.unstageStashed(ctx, stash.Commit), t.storeStashes(ctx, []Stash{stash})); err != nil {
				return err
			}
		}
		if err := t.repo.dropStash(ctx, stash.Commit); err != nil {
			return err
		}
	}
	return nil
}

// unstageStashed does to the task's index what the stash did to the entry's. It leaves a staged version that the stash lacks.
func (t *Tree) unstageStashed(ctx context.Context, stash OID) error {
	stashed, err := t.repo.rawChanges(ctx, stash+"^", stash)
	if err != nil {
		return err
	}
	differing, err := t.git.records(ctx, "diff-index", "--cached", "--name-only", "-z", string(stash), "--")
	paths := slices.DeleteFunc(pathsOf(stashed), pathSet(differing).covers)
	if err != nil || len(paths) == 0 {
		return err
	}
	return t.git.paths(literal(paths)).run(ctx, "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", string(stash)+"^")
}

// dropStash drops an entry of the user's stash. Git takes only a position, so one that the user
// pushes meanwhile could go in its place: git names what it dropped, and that is then put back.
func (r *Repo) dropStash(ctx context.Context, commit OID) error {
	list, err := r.git.oids(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%H", "refs/stash", "--")
	at := slices.Index(list, commit)
	if err != nil || at < 0 {
		return err
	}
	said, err := r.git.line(ctx, "stash", "drop", fmt.Sprintf("stash@{%d}", at))
	if dropped := strings.Trim(said[strings.LastIndexByte(said, ' ')+1:], "()"); err == nil && OID(dropped) != commit {
		subject, _ := r.git.line(ctx, "log", "-1", "--no-show-signature", "--format=%s", dropped, "--")
		return r.git.run(ctx, "stash", "store", "--message", subject, dropped)
	}
	return err
}
