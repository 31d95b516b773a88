package worktree

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// Sizes returns the size in bytes of each blob.
func (r *Repo) Sizes(ctx context.Context, blobs []OID) (map[OID]int64, error) {
	sizes := map[OID]int64{}
	if len(blobs) == 0 {
		return sizes, nil
	}
	var asked strings.Builder
	for _, blob := range blobs {
		asked.WriteString(string(blob) + "\n")
	}
	out, err := r.git.input(asked.String()).output(ctx, "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
	for line := range strings.Lines(out) {
		blob, size, _ := strings.Cut(strings.TrimSpace(line), " ")
		sizes[OID(blob)], _ = strconv.ParseInt(size, 10, 64)
	}
	return sizes, err
}

// Symlinks returns the blob of each symbolic link in a commit or tree, by path.
func (r *Repo) Symlinks(ctx context.Context, tree OID) (map[string]OID, error) {
	records, err := r.git.records(ctx, "ls-tree", "-r", "-z", "--full-tree", string(tree))
	links := map[string]OID{}
	for _, record := range records {
		entry, path, _ := strings.Cut(record, "\t")
		if blob, ok := strings.CutPrefix(entry, SymlinkMode+" blob "); ok {
			links[path] = OID(blob)
		}
	}
	return links, err
}

// Holds reports whether a line of text is in any file of a commit whose path does not match the pattern except.
func (r *Repo) Holds(ctx context.Context, commit OID, text, except string) (bool, error) {
	// The text may be a secret, and anyone can read a process's arguments.
	err := r.git.input(text).run(ctx, "grep", "--quiet", "--text", "--fixed-strings", "-f", "-", string(commit), "--", ":(top,exclude)"+except)
	if isExit1(err) {
		return false, nil
	}
	return err == nil, err
}

// IgnoredFiles lists the ignored files of the main checkout, less those in a directory that is ignored as a whole.
func (r *Repo) IgnoredFiles(ctx context.Context) ([]string, error) {
	paths, err := r.git.records(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	return slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "/") }), err
}

// LoggedCommit is a commit with what it changed. Lines are not counted.
type LoggedCommit struct {
	Commit  OID
	Message string
	Changes []Change
}

// CommitsSince lists the commits that tip has and since lacks, newest first and
// without merges. There are none if git has collected since.
func (r *Repo) CommitsSince(ctx context.Context, since, tip OID) ([]LoggedCommit, error) {
	listed, err := r.git.output(ctx, "rev-list", "--no-merges", "--topo-order", string(tip), "^"+string(since), "--")
	if err != nil {
		if missing := r.git.run(ctx, "cat-file", "-e", string(since)); isExit1(missing) {
			return nil, nil
		}
		return nil, err
	}
	return r.logged(ctx, listed)
}

// Logged returns what each of the commits changed. Merges and empty commits are left out.
func (r *Repo) Logged(ctx context.Context, commits []OID) ([]LoggedCommit, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	return r.logged(ctx, strings.Join(oidArgs(commits...), "\n")+"\n")
}

func (r *Repo) logged(ctx context.Context, listed string) ([]LoggedCommit, error) {
	out, err := r.git.input(listed).output(ctx, "diff-tree", "--stdin", "--root", "-r", "-z", "--raw", "--no-renames", "--no-abbrev",
		"--ignore-submodules=none", "--format=%H %B")
	var commits []LoggedCommit
	for out != "" {
		var header string
		header, out, _ = strings.Cut(out, "\x00")
		id, message, _ := strings.Cut(header, " ")
		commit := LoggedCommit{Commit: OID(id), Message: message}
		for out = strings.TrimPrefix(out, "\n"); strings.HasPrefix(out, ":"); {
			records := strings.SplitN(out, "\x00", 3)
			files, _ := parseSummary(records[0] + "\x00" + records[1])
			commit.Changes, out = append(commit.Changes, files[0].Change), records[2]
		}
		commits = append(commits, commit)
	}
	return commits, err
}
