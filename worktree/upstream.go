package worktree

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"sluice/plain"
)

const remotes = "refs/remotes/"

// RemoteBranch is a branch on a remote.
type RemoteBranch struct {
	Remote string
	Branch string
	Ref    string // where a fetch leaves it
}

// BranchOn names a remote's branch that is fetched to the usual place.
func BranchOn(remote, branch string) RemoteBranch {
	return RemoteBranch{Remote: remote, Branch: branch, Ref: remotes + remote + "/" + branch}
}

// Name is what git calls it, such as origin/main.
func (b RemoteBranch) Name() string { return strings.TrimPrefix(b.Ref, remotes) }

// Upstream is how a local branch stood to its upstream at the last fetch. Remote is empty if it has none.
type Upstream struct {
	RemoteBranch
	Local, Tip    OID // Tip is empty until the first fetch
	Ahead, Behind int
}

// BehindText says that a branch lacks commits of its upstream.
func BehindText(branch string, behind int, upstream string) string {
	return plain.Line(fmt.Sprintf("%s is %s behind %s", branch, plain.Count(behind, "commit"), upstream))
}

// upstream falls back on origin's branch of the same name, which a push without --set-upstream leaves.
func (list *refList) upstream(branch string) RemoteBranch {
	if set, ok := list.upstreams[branch]; ok {
		return set
	}
	if same := BranchOn("origin", branch); list.values[same.Ref] != "" {
		return same
	}
	return RemoteBranch{}
}

// Upstream compares a branch with its upstream. While neither moves, it starts no process.
func (r *Repo) Upstream(ctx context.Context, branch string) (Upstream, error) {
	users, err := r.userRefs(ctx)
	if err != nil {
		return Upstream{}, err
	}
	up := Upstream{RemoteBranch: users.upstream(branch), Local: users.values[heads+branch]}
	if up.Tip = users.values[up.Ref]; up.Tip == "" || up.Local == "" || up.Tip == up.Local {
		return up, nil
	}
	if known, ok := r.upstreams.Load(branch); ok {
		if last := known.(Upstream); last.RemoteBranch == up.RemoteBranch && last.Local == up.Local && last.Tip == up.Tip {
			return last, nil
		}
	}
	counts, err := r.git.line(ctx, "rev-list", "--left-right", "--count", string(up.Local+"..."+up.Tip), "--")
	if err == nil {
		_, err = fmt.Sscan(counts, &up.Ahead, &up.Behind)
	}
	if err == nil {
		r.upstreams.Store(branch, up)
	}
	return up, err
}

// BranchAt names the branch that a checkout has, or "". It starts no process unless refs are in a reftable.
func (r *Repo) BranchAt(ctx context.Context, checkout string) string {
	branch, onBranch := strings.CutPrefix(readLine(filepath.Join(gitDirAt(checkout), "HEAD")), "ref: "+heads)
	if branch == ".invalid" {
		ref, _ := r.git.in(checkout).optional(ctx, "symbolic-ref", "--quiet", "HEAD")
		branch, onBranch = strings.CutPrefix(ref, heads)
	}
	if !onBranch {
		return ""
	}
	return branch
}
