package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/plain"
)

// Pull is a commit that the work has taken from what may be the base's upstream. The user's next fetch settles that.
type Pull struct {
	Commit OID `json:"commit"`
	Before OID `json:"before,omitempty"` // the work's HEAD until then
	// Seen is when it was found, in Unix nanoseconds, or 0 once a later fetch has shown that the upstream lacks it.
	Seen int64 `json:"seen,omitempty"`
}

// needsFetch reports whether the work may hold changes of the upstream, which only a fetch can tell from its own.
func (r *Repo) needsFetch(ctx context.Context, s Snapshot) bool {
	return slices.ContainsFunc(s.Pulls, func(p Pull) bool { return p.Seen != 0 && !r.whollyBackedOut(ctx, s, p.Commit) })
}

func anyUnchecked(pulls []Pull) bool {
	return slices.ContainsFunc(pulls, func(p Pull) bool { return p.Seen != 0 })
}

// lastFetched returns when Sluice or the user last heard where a remote's branch is, which is at tip.
func (r *Repo) lastFetched(up RemoteBranch, tip OID) time.Time {
	at := time.Unix(0, 0)
	if own, ok := r.fetched.Load(up.Ref); ok {
		at = own.(time.Time)
	}
	files, _ := filepath.Glob(globEscape(r.CommonDir) + "/worktrees/*/FETCH_HEAD") // each checkout has its own
	for _, file := range append(files, filepath.Join(r.CommonDir, "FETCH_HEAD")) {
		info, err := os.Stat(file)
		text, _ := plain.ReadFile(file, fetchHeadLimit, 0)
		for line := range strings.Lines(string(text)) {
			if err == nil && info.ModTime().After(at) && strings.HasPrefix(line, string(tip)+"\t") && strings.Contains(line, "\tbranch '"+up.Branch+"' of ") {
				at = info.ModTime()
			}
		}
	}
	return at
}
