package api

import (
	"sluice/depcache"
	"sluice/worktree"
)

// Spares is what is kept so that a new task starts at once.
type Spares struct {
	Worktrees int `json:"worktrees"`
	depcache.Usage
}

// Spares counts them on the disk, so it needs no supervisor.
func (h Home) Spares() Spares {
	s := Spares{Usage: depcache.In(string(h)).Usage()}
	if worktree.SpareCommit(string(h)) != "" {
		s.Worktrees = 1
	}
	return s
}
