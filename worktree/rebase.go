package worktree

// Copy is a commit that was made again on another parent.
type Copy struct {
	Commit OID `json:"commit"`
	Parent OID `json:"parent"`
}
