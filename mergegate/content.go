package mergegate

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"sluice/plain"
	"sluice/worktree"
)

// largeFile is the most that a file may weigh outside LFS, which leaves only a pointer in git.
const largeFile = 10 << 20

// content is a change that would enter history: the task's whole change, or one of its commits.
type content struct {
	commit worktree.OID // empty for the whole change
	tree   worktree.OID
	files  []worktree.Change
}

// finding says where f is. One in a commit belongs to that version of the file, so it stays accepted after a rebase.
func (c content) finding(file worktree.Change, f Finding) Finding {
	if f.Path = file.Path; c.commit != "" {
		f.Text += ", in commit " + c.commit.Short() + ", which history would keep"
		f.Fingerprint += " " + string(file.NewBlob)
	}
	return f
}

// contents lists the whole change, and then each commit that is kept.
func (t *evaluation) contents(ctx context.Context, kept []worktree.OwnCommit) ([]content, error) {
	all := []content{{tree: t.verdict.Tree, files: t.changes()}}
	var ids []worktree.OID
	for _, c := range kept {
		ids = append(ids, c.Commit)
	}
	commits, err := t.repo.Logged(ctx, ids)
	for _, c := range commits {
		all = append(all, content{commit: c.Commit, tree: c.Commit, files: c.Changes})
	}
	return all, err
}

// judgeContent raises what should never land, whatever the checks say.
func (t *evaluation) judgeContent(ctx context.Context, step *Step) error {
	if t.SecretsProblem != "" {
		step.note(Warn, "not searched for every secret of its environment: "+plain.Line(t.SecretsProblem))
	}
	kept := t.verdict.kept(t.verdict.commits())
	t.judgeMessages(step, kept)
	contents, err := t.contents(ctx, kept)
	if err != nil {
		return err
	}
	var blobs []worktree.OID
	for _, change := range contents {
		for _, file := range change.files {
			if file.OldMode != "" && file.OldMode != worktree.GitlinkMode {
				blobs = append(blobs, file.OldBlob)
			}
			if file.NewMode != "" && file.NewMode != worktree.GitlinkMode {
				blobs = append(blobs, file.NewBlob)
			}
		}
	}
	sizes, err := t.repo.Sizes(ctx, blobs)
	if err != nil {
		return err
	}
	for _, change := range contents {
		if err := t.judgeSecrets(ctx, step, change, sizes); err != nil {
			return err
		}
		t.judgeSizes(step, change, sizes)
		if err := t.judgeLinks(ctx, step, change); err != nil {
			return err
		}
	}
	return nil
}

// judged reports whether a commit has a file as the whole change does.
func (t *evaluation) judged(change content, file worktree.Change) bool {
	return change.commit != "" && t.verdict.Version(file.Path) == file.Is()
}

func (t *evaluation) judgeSizes(step *Step, change content, sizes map[worktree.OID]int64) {
	for _, file := range change.files {
		size, moved := sizes[file.NewBlob], func(other worktree.Change) bool { return other.OldBlob == file.NewBlob }
		if size > largeFile && sizes[file.OldBlob] <= largeFile && !slices.ContainsFunc(change.files, moved) && !t.judged(change, file) {
			text := fmt.Sprintf("is %.1f MB, past the limit of %s for a file that is not in LFS", float64(size)/(1<<20), plain.Size(largeFile))
			t.raise(step, change.finding(file, Finding{Kind: LargeFile, Text: text}))
		}
	}
}

func (t *evaluation) judgeLinks(ctx context.Context, step *Step, change content) error {
	isNewLink := func(file worktree.Change) bool {
		return file.NewMode == worktree.SymlinkMode && !t.judged(change, file)
	}
	if !slices.ContainsFunc(change.files, isNewLink) {
		return nil
	}
	links, err := t.repo.Symlinks(ctx, change.tree)
	if err != nil {
		return err
	}
	targets := map[string]string{}
	for link, blob := range links {
		target, err := t.repo.Blob(ctx, blob)
		if err != nil {
			return err
		}
		targets[link] = string(target)
	}
	for _, file := range change.files {
		if isNewLink(file) && leavesTree(file.Path, targets) {
			text := "links outside the repository, to " + plain.Line(targets[file.Path])
			t.raise(step, change.finding(file, Finding{Kind: OutsideLink, Text: text}))
		}
	}
	return nil
}

// leavesTree follows a link as the kernel would. Cleaning its target is not
// enough: ".." after another link starts from where that one points.
func leavesTree(link string, targets map[string]string) bool {
	const mostHops = 40 // a loop leads nowhere
	at, ahead := ".", strings.Split(link, "/")
	for hops := 0; len(ahead) > 0 && hops < mostHops; {
		next := path.Join(at, ahead[0])
		ahead = ahead[1:]
		target, isLink := targets[next]
		switch {
		case next == "..", strings.EqualFold(next, ".git"), isLink && path.IsAbs(target):
			return true
		case isLink:
			ahead, hops = append(strings.Split(target, "/"), ahead...), hops+1
		default:
			at = next
		}
	}
	return false
}
