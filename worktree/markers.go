package worktree

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"
)

// Markers lists the files that have more conflict markers in to than in from.
// As in git itself, the conflict-marker-size attribute exempts a file that
// holds ordinary markers on purpose.
func (r *Repo) Markers(ctx context.Context, from, to OID) ([]string, error) {
	suspects, err := r.changes(ctx, from, to, "--diff-filter=AM", "-G^(<{7}|>{7})")
	if err != nil || len(suspects) == 0 {
		return nil, err
	}
	sizes, err := r.attribute(ctx, "conflict-marker-size", pathsOf(suspects))
	if err != nil {
		return nil, err
	}
	var marked []string
	for i, c := range suspects {
		size, err := strconv.Atoi(sizes[i])
		if err != nil || size <= 0 {
			size = 7
		}
		before, err := r.countMarkers(ctx, c.OldBlob, size)
		if err != nil {
			return nil, err
		}
		after, err := r.countMarkers(ctx, c.NewBlob, size)
		if err != nil {
			return nil, err
		}
		if after > before {
			marked = append(marked, c.Path)
		}
	}
	return marked, nil
}

func (r *Repo) countMarkers(ctx context.Context, blob OID, size int) (n int, err error) {
	if blob == "" {
		return 0, nil
	}
	markers := []string{strings.Repeat("<", size), strings.Repeat(">", size)}
	text, err := r.Blob(ctx, blob)
	for line := range bytes.Lines(text) {
		if word, _, _ := bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte(" ")); slices.Contains(markers, string(word)) {
			n++
		}
	}
	return n, err
}

// attribute returns an attribute's value for each path. The user's checkout
// decides, so an agent can't excuse its own work by adding one.
func (r *Repo) attribute(ctx context.Context, name string, paths []string) ([]string, error) {
	return attribute(ctx, r.git, name, paths)
}

func attribute(ctx context.Context, git runner, name string, paths []string) ([]string, error) {
	out, err := git.paths(paths).output(ctx, "check-attr", "-z", "--stdin", name)
	if err != nil {
		return nil, err
	}
	var values []string
	for answer := range slices.Chunk(strings.Split(strings.TrimSuffix(out, "\x00"), "\x00"), 3) {
		values = append(values, answer[len(answer)-1])
	}
	return values, nil
}
