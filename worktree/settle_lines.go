package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// settleLines returns a merge's tree with its conflicts as chosen has them. The rest of such a file stays
// merged if work still has those lines, as it does when its agent has made this merge and edited only between the markers.
func (r *Repo) settleLines(ctx context.Context, merged Merged, chosen, work OID) (OID, error) {
	if work == "" || len(merged.Conflicts) == 0 {
		return r.takePaths(ctx, merged.Tree, chosen, merged.Conflicts)
	}
	changes, err := r.rawChanges(ctx, chosen, work)
	if err != nil {
		return "", err
	}
	original, theirs := merged.stageFiles("1"), merged.stageFiles("3")
	var settled []Change
	for _, c := range changes {
		if original[c.Path] == "" || theirs[c.Path] == "" || !isRegularMode(c.OldMode) || !isRegularMode(c.NewMode) {
			continue
		}
		both, err := r.mergePreferring(ctx, c.OldBlob, original[c.Path], theirs[c.Path])
		if err != nil {
			return "", err
		}
		// Where taking those lines out changes nothing, the work has none of them.
		if without, err := r.mergePreferring(ctx, c.NewBlob, both, c.OldBlob); err != nil {
			return "", err
		} else if without != c.NewBlob {
			settled = append(settled, Change{Path: c.Path, NewMode: c.OldMode, NewBlob: both})
		}
	}
	tree, err := r.takePaths(ctx, merged.Tree, chosen, merged.Conflicts)
	if err != nil || len(settled) == 0 {
		return tree, err
	}
	return r.editTree(ctx, tree, func(git runner) error { return setEntries(ctx, git, settled) })
}

func isRegularMode(mode string) bool { return strings.HasPrefix(mode, "100") }

// stageFiles gives the blob of each conflicted regular file at one stage.
func (m Merged) stageFiles(stage string) map[string]OID {
	files := map[string]OID{}
	for _, entry := range m.stages {
		info, path, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(info); fields[2] == stage && isRegularMode(fields[0]) {
			files[path] = OID(fields[1])
		}
	}
	return files
}

// mergePreferring merges blobs. Where they conflict, or are binary, preferred counts.
func (r *Repo) mergePreferring(ctx context.Context, preferred, original, other OID) (OID, error) {
	if original == other {
		return preferred, nil
	}
	dir, err := r.tempDir()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	args := []string{"merge-file", "--stdout", "--ours"}
	for _, blob := range []OID{preferred, original, other} {
		text, err := r.Blob(ctx, blob)
		if err != nil || slices.Contains(text, 0) {
			return preferred, err
		}
		file := filepath.Join(dir, string(blob))
		if err := os.WriteFile(file, text, 0o600); err != nil {
			return "", err
		}
		args = append(args, file)
	}
	text, err := r.git.in(r.Root).output(ctx, args...)
	if err != nil {
		return "", err
	}
	return r.git.input(text).oid(ctx, "hash-object", "-w", "--no-filters", "--stdin")
}
