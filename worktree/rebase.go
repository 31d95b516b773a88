package worktree

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/plain"
)

// Copy is a commit that was made again on another parent.
type Copy struct {
	Commit OID `json:"commit"`
	Parent OID `json:"parent"`
}

// Rebased is a branch's unpushed commits on top of its upstream.
type Rebased struct {
	Tip    OID
	Copies map[OID]Copy // by the original; one whose change the upstream has already is left out
}

// RebaseConflictError names the first commit that can't be made again.
type RebaseConflictError struct {
	Commit  OID
	Subject string
	Paths   []string
}

func (e *RebaseConflictError) Error() string {
	text := fmt.Sprintf("%s (%s) conflicts", e.Commit.Short(), plain.Clip(plain.Line(e.Subject), 60))
	if len(e.Paths) > 0 {
		text += " in " + firstFew(e.Paths)
	}
	return text
}

// unpushed is a commit that the upstream lacks.
type unpushed struct {
	commit     OID
	parents    []OID
	equivalent bool // the upstream has a commit with the same patch
	mainline   bool // first parents lead to it from the tip
}

// Rebase makes the commits that an upstream lacks again on top of it, with their authors and
// messages, and signed if the user signs. Merges stay merges. It touches no file and no ref.
func (r *Repo) Rebase(ctx context.Context, up Upstream) (Rebased, error) {
	if err := r.CheckNotRewritten(ctx, up); err != nil {
		return Rebased{}, err
	}
	commits, err := r.listUnpushed(ctx, up)
	if err != nil {
		return Rebased{}, err
	}
	result := Rebased{Tip: up.Tip, Copies: map[OID]Copy{}}
	standsFor := map[OID]OID{} // for each of the commits, what its children get as their parent
	for _, c := range commits {
		var parents []OID
		var was, now OID // the first parent that is another one now
		for i, parent := range c.parents {
			next, ours := standsFor[parent]
			switch {
			case i == 0 && c.mainline:
				next = result.Tip
			case !ours && c.mainline: // an earlier pull merged it
				continue
			case !ours:
				next = parent
			}
			if next != parent && was == "" {
				was, now = parent, next
			}
			if !slices.Contains(parents, next) {
				parents = append(parents, next)
			}
		}
		made := c.commit
		if c.equivalent && c.mainline {
			made = parents[0]
		} else if was != "" {
			if was, err = r.withMergedUpstream(ctx, c, was, now, up.Tip); err != nil {
				return Rebased{}, err
			}
			if made, err = r.copyCommit(ctx, c, was, now, parents); err != nil {
				return Rebased{}, err
			}
		}
		if standsFor[c.commit] = made; c.mainline {
			result.Tip = made
		}
		if made != c.commit && made != parents[0] {
			result.Copies[c.commit] = Copy{Commit: made, Parent: parents[0]}
		}
	}
	return result, nil
}

// withMergedUpstream adds to a merge's old parent what the merge took from the upstream. That is not the merge's own
// change: to make it again would bring back what the upstream has since removed.
func (r *Repo) withMergedUpstream(ctx context.Context, c unpushed, was, now, upstream OID) (OID, error) {
	if len(c.parents) < 2 {
		return was, nil
	}
	taken, err := r.mergeBases(ctx, c.commit, upstream)
	if err != nil {
		return "", err
	}
	for _, commit := range taken {
		had, err := r.Contains(ctx, was, commit)
		if err != nil {
			return "", err
		}
		has, err := r.Contains(ctx, now, commit)
		if err != nil {
			return "", err
		}
		if had || !has {
			continue
		}
		merged, err := r.Merge(ctx, was, commit, "")
		if err != nil {
			return "", err
		}
		if was, err = r.Join(ctx, merged.Tree, was, commit); err != nil {
			return "", err
		}
	}
	return was, nil
}

// CheckNotRewritten refuses after a forced push that removed commits of the branch. To keep them could
// bring back what was removed on purpose, and to drop them could lose work, so the user must choose.
func (r *Repo) CheckNotRewritten(ctx context.Context, up Upstream) error {
	if up.Ahead == 0 {
		return nil
	}
	name := plain.Line(up.Name())
	bases, err := r.mergeBases(ctx, up.Local, up.Tip)
	if err != nil {
		return err
	}
	if len(bases) == 0 {
		return fault.Refuse(`it shares no history with %s. In a shallow clone, run "git fetch --unshallow"`, name)
	}
	return r.checkForkKept(ctx, up)
}

// checkForkKept refuses if the upstream has lost the last of the branch's commits that its reflog knows it had.
func (r *Repo) checkForkKept(ctx context.Context, up Upstream) error {
	name := plain.Line(up.Name())
	fork, err := r.git.optional(ctx, "merge-base", "--fork-point", up.Ref, string(up.Local))
	if err != nil || fork == "" {
		return err
	}
	if kept, err := r.Contains(ctx, up.Tip, OID(fork)); kept || err != nil {
		return err
	}
	keep := "git rebase " + name
	if up.Behind == 0 {
		keep = "git push"
	}
	return fault.Refuse(`a forced push took %s off %s. "git pull --rebase" drops what was taken off, and "%s" keeps it`,
		OID(fork).Short(), name, keep)
}

// listUnpushed lists parents before their children.
func (r *Repo) listUnpushed(ctx context.Context, up Upstream) ([]unpushed, error) {
	out, err := r.git.output(ctx, "rev-list", "--topo-order", "--parents", "--cherry-mark", "--right-only", string(up.Tip+"..."+up.Local), "--")
	var commits []unpushed
	next := up.Local
	for line := range strings.Lines(out) {
		fields := strings.Fields(line[1:])
		c := unpushed{commit: OID(fields[0]), equivalent: line[0] == '='}
		for _, parent := range fields[1:] {
			c.parents = append(c.parents, OID(parent))
		}
		if c.mainline = c.commit == next && len(c.parents) > 0; c.mainline {
			next = c.parents[0]
		} else if c.commit == next {
			return nil, fault.Refuse(`its history began apart from %s. Update it with "git pull --no-rebase"`, plain.Line(up.Name()))
		}
		commits = append(commits, c)
	}
	slices.Reverse(commits)
	return commits, err
}

// copyCommit makes c again, with what its parent gained between was and now. If nothing is left of it, it returns now.
func (r *Repo) copyCommit(ctx context.Context, c unpushed, was, now OID, parents []OID) (OID, error) {
	out, err := r.git.line(ctx, "rev-list", "-1", "--no-commit-header", "--date=raw", "--format=%an%x00%ae%x00%ad%x00%s%x00%B",
		string(c.commit), "--")
	if err != nil {
		return "", err
	}
	field := strings.SplitN(out, "\x00", 5)
	merged, err := r.Merge(ctx, now, c.commit, was)
	if err != nil {
		return "", err
	}
	if !merged.Clean {
		return "", &RebaseConflictError{Commit: c.commit, Subject: field[3], Paths: merged.Conflicts}
	}
	trees, err := r.git.oids(ctx, "rev-parse", string(now)+"^{tree}", string(was)+"^{tree}", string(c.commit)+"^{tree}")
	if err != nil {
		return "", err
	}
	meantEmpty := len(c.parents) == 1 && trees[1] == trees[2]
	if len(parents) == 1 && merged.Tree == trees[0] && !meantEmpty {
		return now, nil
	}
	user, err := r.Committer(ctx)
	if err != nil {
		return "", err
	}
	return user.Commit(ctx, merged.Tree, Author{Name: field[0], Email: field[1], Date: field[2]}, field[4], parents...)
}
