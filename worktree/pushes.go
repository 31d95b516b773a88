package worktree

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A pull request may be merged before its last push, squashed, and edited on the way. These
// functions work out how many of its pushes a base holds. In doubt they answer with fewer.

// LastReached returns the index of the last of a branch's pushes that base holds, by any kind of merge, or -1.
// The first `known` of them are taken to be there.
func (r *Repo) LastReached(ctx context.Context, base OID, pushes []OID, known int) (int, error) {
	for last := len(pushes) - 1; last >= known; last-- {
		if reached, err := r.pushReached(ctx, base, pushes[:last+1], known > 0); reached || err != nil {
			return last, err
		}
	}
	return known - 1, nil
}

// LastHeld is LastReached for a tip of the branch itself, which others may have amended, rebased or forced back.
// began says that the first push made the branch, so nobody can have had a copy from before it.
func (r *Repo) LastHeld(ctx context.Context, tip OID, pushes []OID, began bool) (int, error) {
	known := len(pushes)
	for ; known > 0; known-- {
		if held, err := r.holdsVersionOf(ctx, tip, pushes[known-1]); err != nil {
			return -1, err
		} else if held {
			break
		}
	}
	if known == 0 && began && len(pushes) > 0 {
		origin, err := r.LastShared(ctx, tip, pushes[0])
		if err != nil {
			return -1, err
		}
		paths, err := r.ChangedPaths(ctx, origin, pushes[0])
		if err != nil {
			return -1, err
		}
		if touching, err := r.authorsTouching(ctx, paths, tip, pushes[0]); err != nil {
			return -1, err
		} else if len(touching) > 0 {
			known = 1
		}
	}
	return r.LastReached(ctx, tip, pushes, known)
}

// holdsVersionOf reports whether tip has a commit, or an amended or rebased copy. That keeps the author and the author's date.
func (r *Repo) holdsVersionOf(ctx context.Context, tip, commit OID) (bool, error) {
	if has, err := r.Contains(ctx, tip, commit); has || err != nil {
		return has, err
	}
	paths, err := r.ChangedPaths(ctx, commit+"^", commit)
	if err != nil {
		return false, err
	}
	ours, err := r.authorsTouching(ctx, paths, commit, tip)
	if err != nil || len(ours) == 0 {
		return false, err
	}
	theirs, err := r.authorsTouching(ctx, paths, tip, commit)
	// Commits of the same second look alike, so each needs a copy of its own.
	author := ours[0]
	differs := func(other string) bool { return other != author }
	return len(slices.DeleteFunc(theirs, differs)) >= len(slices.DeleteFunc(ours, differs)), err
}

// authorsTouching gives the author and the date of each commit that tip has, other lacks, and that changes one of the paths, newest first.
func (r *Repo) authorsTouching(ctx context.Context, paths []string, tip, other OID) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	const sampled = 100
	out, err := r.git.output(ctx, slices.Concat([]string{
		"rev-list", "--topo-order", "--full-history", "--no-commit-header", "--format=%an <%ae> %at", string(tip), "^" + string(other), "--",
	}, literal(paths[:min(len(paths), sampled)]))...)
	return strings.FieldsFunc(out, func(c rune) bool { return c == '\n' }), err
}

// HoldsPush reports whether tip has a commit that went through Push for a task, recorded or not.
func (r *Repo) HoldsPush(ctx context.Context, task string, tip OID) bool {
	ref, _ := r.git.line(ctx, "for-each-ref", "--count=1", "--merged", string(tip), pushedRef(task, ""))
	return ref != ""
}

// pushReached reports whether base holds the last of the pushes. merged says that it is known to hold one of them.
func (r *Repo) pushReached(ctx context.Context, base OID, pushes []OID, merged bool) (bool, error) {
	push := pushes[len(pushes)-1]
	if has, err := r.Contains(ctx, base, push); has || err != nil {
		return has, err
	}
	whole, err := r.Reached(ctx, base, push, "")
	if len(pushes) == 1 || err != nil || !whole && !merged {
		return whole, err
	}
	// A push that only takes back part of the one before adds nothing, so its own changes must be there too.
	before := pushes[len(pushes)-2]
	if own, err := r.Reached(ctx, base, push, before); !own || whole || err != nil {
		return own, err
	}
	// An edit hides the whole. The push's own changes then speak for those before it, if they could have come no other way.
	var from [2]OID
	for i, commit := range []OID{before, push} {
		if from[i], err = r.LastShared(ctx, base, commit); err != nil {
			return false, err
		}
	}
	var paths [3][]string
	for i, pair := range [][2]OID{{before, push}, {from[1], push}, from} {
		if paths[i], err = r.ChangedPaths(ctx, pair[0], pair[1]); err != nil {
			return false, err
		}
	}
	proposed, fromBase := pathSet(paths[1]), pathSet(paths[2])
	return slices.ContainsFunc(paths[0], func(path string) bool { return proposed[path] && !fromBase[path] }), nil
}

// PushesNamed returns how many of a branch's pushes base is known to hold by a line that each of their commits has.
// A squash that gathers their messages has the line that often. Only a commit that is no older than the first push, changes
// one of its paths and names its author or its subject counts. That tells the merge from a task's earlier ones, and from
// someone else's task of that name.
func (r *Repo) PushesNamed(ctx context.Context, base OID, pushes []OID, line string) (int, error) {
	merges, err := r.commitsWithLine(ctx, line, base, pushes[0])
	if err != nil || len(merges) == 0 {
		return 0, err
	}
	first, err := r.git.line(ctx, "rev-list", "-1", "--no-commit-header", "--format=%at%n %an <%n<%ae>%n%s", string(pushes[0]), "--")
	if err != nil {
		return 0, err
	}
	var earliest int64
	_, _ = fmt.Sscan(first, &earliest)
	signs := strings.Split(first, "\n")[1:]
	origin, err := r.LastShared(ctx, base, pushes[0])
	if err != nil {
		return 0, err
	}
	paths, err := r.ChangedPaths(ctx, origin, pushes[0])
	if err != nil {
		return 0, err
	}
	lines := 0
	for _, merge := range merges {
		changed, err := r.ChangedPaths(ctx, merge.commit+"^", merge.commit)
		if err != nil {
			return 0, err
		}
		ours := slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(merge.text, sign) })
		if ours && merge.written >= earliest && slices.ContainsFunc(changed, pathSet(paths).covers) {
			lines = max(lines, merge.lines)
		}
	}
	if lines == 0 {
		return 0, nil
	}
	for named := len(pushes); named > 1; named-- {
		if own, err := r.commitsWithLine(ctx, line, pushes[named-1], base); err != nil || len(own) >= named && len(own) <= lines {
			return named, err
		}
	}
	return 1, nil
}

type commitWithLine struct {
	commit  OID
	written int64 // its author's date, which a rebase keeps
	lines   int
	text    string // its author and its message
}

// commitsWithLine lists the commits that tip has and other lacks whose messages have a line.
func (r *Repo) commitsWithLine(ctx context.Context, line string, tip, other OID) (found []commitWithLine, err error) {
	records, err := r.git.records(ctx, "rev-list", "--no-commit-header", "--format=%H %at %an <%ae>%n%B%x00", "--fixed-strings",
		"--grep="+line, string(tip), "^"+string(other), "--")
	for _, record := range records {
		c := commitWithLine{text: record}
		_, _ = fmt.Sscan(record, &c.commit, &c.written)
		for text := range strings.Lines(record) {
			if strings.TrimSpace(text) == line { // a squash indents the messages that it gathers
				c.lines++
			}
		}
		if c.lines > 0 {
			found = append(found, c)
		}
	}
	return found, err
}
