package api

// Drop puts paths back as on the base, after a snapshot. A folder stands for
// the touched paths in it.
var Drop = Method[DropRequest, None]{"drop"}

// Discard stops a task, snapshots it and removes its worktree.
var Discard = Method[Named, None]{"discard"}

// Restore brings a discarded task back, stopped.
var Restore = Method[Named, None]{"restore"}

// DropRequest names paths from the repository's root.
type DropRequest struct {
	Task  string   `json:"task"`
	Paths []string `json:"paths"`
}
