package worktree

import (
	"cmp"
	"path/filepath"
)

// sign is a file in a git folder that shows an operation to be unfinished.
type sign struct{ file, operation string }

// underWay names the git operation that a checkout is in the middle of, or "".
func underWay(gitDir string) string {
	return cmp.Or(series(gitDir),
		firstSign(gitDir, sign{"MERGE_HEAD", "merge"}, sign{"CHERRY_PICK_HEAD", "cherry-pick"}, sign{"REVERT_HEAD", "revert"}))
}

// series is underWay for the operations that step through several commits.
func series(gitDir string) string {
	return firstSign(gitDir, sign{"rebase-merge", "rebase"}, sign{"rebase-apply/applying", "git am"}, sign{"rebase-apply", "rebase"},
		sign{"sequencer", "cherry-pick or revert"}, sign{"BISECT_START", "bisect"})
}

func firstSign(gitDir string, signs ...sign) string {
	for _, s := range signs {
		if exists(filepath.Join(gitDir, s.file)) {
			return s.operation
		}
	}
	return ""
}
