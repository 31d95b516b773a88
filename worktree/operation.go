package worktree

import (
	"cmp"
	"path/filepath"
)

// operationFile is a file in a git directory that shows an operation to be unfinished.
type operationFile struct{ file, operation string }

// operationInProgress names the git operation that a checkout is in the middle of, or "".
func operationInProgress(gitDir string) string {
	return cmp.Or(seriesInProgress(gitDir),
		firstOperation(gitDir, operationFile{"MERGE_HEAD", "merge"}, operationFile{"CHERRY_PICK_HEAD", "cherry-pick"},
			operationFile{"REVERT_HEAD", "revert"}))
}

// seriesInProgress is operationInProgress for the operations that step through several commits.
func seriesInProgress(gitDir string) string {
	return firstOperation(gitDir, operationFile{"rebase-merge", "rebase"}, operationFile{"rebase-apply/applying", "git am"},
		operationFile{"rebase-apply", "rebase"},
		operationFile{"sequencer", "cherry-pick or revert"}, operationFile{"BISECT_START", "bisect"})
}

func firstOperation(gitDir string, files ...operationFile) string {
	for _, s := range files {
		if exists(filepath.Join(gitDir, s.file)) {
			return s.operation
		}
	}
	return ""
}
