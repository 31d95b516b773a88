package pullrequest

import (
	"cmp"
	"context"

	"sluice/mergegate/secrets"
	"sluice/worktree"
)

// ownHead returns the commit at which a task took up the user's branch, if the first push should go on top of
// that. The branch may be ahead of tip, the remote's, and would otherwise diverge from it. The gate has seen only
// what those commits add up to, so they are searched for secrets here, and squashed if one has any.
func (r *proposing) ownHead(ctx context.Context, tip worktree.OID) (worktree.OID, error) {
	head := r.task.Source.Head
	if !continues(&r.task) || head == tip {
		return "", nil
	}
	ahead, _ := r.repo.Contains(ctx, head, cmp.Or(tip, head))
	if kept, _ := r.repo.Contains(ctx, r.scan.Snapshot.Commit, head); !ahead || !kept {
		return "", nil
	}
	commits, err := r.repo.OwnCommits(ctx, worktree.Snapshot{Commit: head, Head: head}, r.verdict.Base, "", tip)
	if err != nil {
		return "", err
	}
	known, _ := r.Environments.Secrets(ctx, r.task.Name(), r.link.env) // the verdict warns of any that can't be read
	for _, commit := range commits {
		what, err := r.secretIn(ctx, commit, known)
		if what != "" {
			r.note("%s of your branch holds %s, so its unpushed commits were squashed.", commit.Commit.Short(), what)
		}
		if what != "" || err != nil {
			return "", err
		}
	}
	return head, nil
}

func (r *proposing) secretIn(ctx context.Context, commit worktree.OwnCommit, known secrets.Known) (what string, err error) {
	if hits := secrets.Added("", "", commit.Message, known); len(hits) > 0 {
		return hits[0].What, nil
	}
	parent := r.verdict.Base
	if len(commit.Parents) > 0 {
		parent = commit.Parents[0]
	}
	changes, err := r.repo.Changes(ctx, parent, commit.Commit)
	if err != nil {
		return "", err
	}
	read := func(mode string, blob worktree.OID) string {
		if mode == "" || mode == worktree.GitlinkMode || err != nil {
			return ""
		}
		var content []byte
		content, err = r.repo.Blob(ctx, blob)
		return secrets.Text(content)
	}
	for _, c := range changes {
		if hits := secrets.Added(c.Path, read(c.OldMode, c.OldBlob), read(c.NewMode, c.NewBlob), known); len(hits) > 0 {
			return hits[0].What, nil
		}
	}
	return "", err
}
