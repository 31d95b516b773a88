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

// judgeContent raises what should never land, whatever the checks say.
func (t *evaluation) judgeContent(ctx context.Context, step *Step) error {
	var blobs []worktree.OID
	for _, file := range t.verdict.Files {
		if file.OldMode != "" && file.OldMode != worktree.GitlinkMode {
			blobs = append(blobs, file.OldBlob)
		}
		if file.NewMode != "" && file.NewMode != worktree.GitlinkMode {
			blobs = append(blobs, file.NewBlob)
		}
	}
	sizes, err := t.repo.Sizes(ctx, blobs)
	if err != nil {
		return err
	}
	if err := t.judgeSecrets(ctx, step, sizes); err != nil {
		return err
	}
	for _, file := range t.verdict.Files {
		moved := func(other File) bool { return other.OldBlob == file.NewBlob }
		if size := sizes[file.NewBlob]; size > largeFile && sizes[file.OldBlob] <= largeFile && !slices.ContainsFunc(t.verdict.Files, moved) {
			text := fmt.Sprintf("is %.1f MB, past the limit of %s for a file that is not in LFS", float64(size)/(1<<20), plain.Size(largeFile))
			t.raise(step, Finding{Kind: LargeFile, Path: file.Path, Text: text})
		}
	}
	return t.judgeLinks(ctx, step)
}

func (t *evaluation) judgeLinks(ctx context.Context, step *Step) error {
	if !slices.ContainsFunc(t.verdict.Files, func(f File) bool { return f.NewMode == worktree.SymlinkMode }) {
		return nil
	}
	links, err := t.repo.Symlinks(ctx, t.verdict.Tree)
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
	for _, file := range t.verdict.Files {
		if file.NewMode == worktree.SymlinkMode && leavesTree(file.Path, targets) {
			t.raise(step, Finding{Kind: OutsideLink, Path: file.Path, Text: "links outside the repository, to " + plain.Line(targets[file.Path])})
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
