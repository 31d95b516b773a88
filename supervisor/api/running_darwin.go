package api

import "sluice/worktree"

// scanProcesses finds nothing, because macOS has no /proc. There a supervisor is
// known by its claim, or by its socket.
func scanProcesses(*worktree.Repo) []Running { return nil }
