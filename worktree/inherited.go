package worktree

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"
)

// noteInherited fills in the commits that the work has taken from the base and its upstream. It
// runs before the user is shown the agent's commits, so one of those never
// counts, even if the user has put it on the base for a while.
func (t *Tree) noteInherited(ctx context.Context, s *Snapshot) error {
	return t.updateRecord(func(rec *record) error {
		next, err := t.inherit(ctx, *rec, [2]OID{s.Head, s.Merging})
		if err == nil {
			*rec = next
		}
		s.Inherited, s.Pushed, s.Pulls, s.Apart, s.Synced = rec.Inherited, rec.Pushed, rec.Pulls, rec.Apart, rec.Synced
		return err
	})
}

// inheritance is one update of a record.
type inheritance struct {
	record
	repo    *Repo
	base    OID          // the user's
	created map[OID]bool // the commits that git has made in the worktree, or has pushed from there
}

// inherit brings a record up to date with HEAD and MERGE_HEAD. While nothing has moved, it starts no process.
func (t *Tree) inherit(ctx context.Context, rec record, now [2]OID) (record, error) {
	var logSize int64
	if info, err := os.Stat(t.file("logs/HEAD")); err == nil {
		logSize = info.Size()
	}
	if len(rec.Tips) == 0 {
		return rec, nil
	}
	lastTip := rec.Tips[len(rec.Tips)-1]
	if now == rec.Checked && logSize == rec.LogSize && (len(rec.Pulls) == 0 || lastTip == rec.LastTip) && !anyUnchecked(rec.Pulls) {
		return rec, nil
	}
	users, err := t.repo.userRefs(ctx)
	if err != nil {
		return rec, err
	}
	in := inheritance{record: rec, repo: t.Objects(), base: users.values[heads+rec.Base], created: map[OID]bool{}}
	in.Inherited, in.Pushed, in.Pulls = slices.Clone(rec.Inherited), slices.Clone(rec.Pushed), slices.Clone(rec.Pulls)
	log, work := t.reflog("HEAD"), oidArgs(now[:]...)
	for _, e := range log {
		in.created[e.to] = in.created[e.to] || e.mayCreate()
		if !slices.Contains(in.Emails, e.email) {
			in.Emails = append(slices.Clip(in.Emails), e.email)
		}
	}
	moves := log // all of them, if the agent has expired some
	if rec.Logged <= len(log) {
		moves = log[rec.Logged:]
	}
	for _, e := range moves {
		if e.rewrites() && e.from != e.to && e.from != rec.Checked[0] && in.repo.HasCommit(ctx, e.from) {
			work = append(work, string(e.from))
		}
	}
	up := users.upstream(rec.Base)
	for _, e := range t.reflog(up.Ref) {
		in.created[e.to] = in.created[e.to] || !e.isFetch()
	}
	sure, unsure, byHash := t.fetchedTips(ctx, &rec, up, log)
	fetched := t.repo.lastFetched(up, users.values[up.Ref]).UnixNano()
	if users, err = t.repo.userRefs(ctx); err != nil { // as that fetch has left them
		return rec, err
	}
	if err := in.update(ctx, work, slices.Concat(sure, oidArgs(rec.Tips...), oidArgs(users.values[up.Ref])), slices.Concat(unsure, byHash)); err != nil {
		return rec, err
	}
	brought, err := in.existing(ctx, unsure)
	if err != nil {
		return rec, err
	}
	for i, pull := range in.Pulls {
		// The user has what a sibling or they themselves have committed. Later they have it anyway, through the task's branch.
		local := len(byHash) > 0 && !slices.ContainsFunc(rec.Pulls, func(p Pull) bool { return p.Commit == pull.Commit }) &&
			!slices.Contains(brought, pull.Commit) && t.repo.HasCommit(ctx, pull.Commit)
		if pull.Seen < fetched || up.Ref == "" || in.created[pull.Commit] || local {
			in.Pulls[i].Seen = 0
		}
	}
	in.noteApart(ctx, rec, moves)
	in.Checked, in.Logged, in.LogSize, in.LastTip = now, len(log), logSize, lastTip
	// The agent may have moved HEAD since it was read. The next update starts from now, so it needs those moves again.
	for i, e := range slices.Backward(log) {
		if e.to == now[0] {
			in.Logged = i + 1
			break
		}
	}
	return in.record, nil
}

// update takes in what work shares with the sure tips, and notes what it shares with the unsure ones.
func (in *inheritance) update(ctx context.Context, work, sure, unsure []string) error {
	before, count := in.Checked[0], len(in.Inherited)
	tips, err := in.existing(ctx, sure)
	if err != nil {
		return err
	}
	others, err := in.existing(ctx, unsure)
	if err != nil {
		return err
	}
	for _, head := range work {
		pulled, err := in.shared(ctx, OID(head), others)
		if err != nil {
			return err
		}
		for _, commit := range pulled {
			if !slices.ContainsFunc(in.Pulls, func(p Pull) bool { return p.Commit == commit }) && !in.had(ctx, before, commit) {
				in.Pulls = append(in.Pulls, Pull{commit, before, time.Now().UnixNano()})
			}
		}
	}
	var open []Pull
	for _, pull := range in.Pulls {
		if !in.repo.HasCommit(ctx, pull.Commit) {
			continue
		}
		if all, err := in.takeShared(ctx, pull.Commit, pull.Before, tips); err != nil {
			return err
		} else if !all {
			open = append(open, pull)
		}
	}
	in.Pulls = latest(open)
	for _, head := range work {
		if _, err := in.takeShared(ctx, OID(head), before, tips); err != nil {
			return err
		}
	}
	if len(in.Inherited) > max(1, count) {
		if fewest, err := in.repo.git.oids(ctx, append([]string{"merge-base", "--independent"}, oidArgs(in.Inherited...)...)...); err == nil {
			in.Inherited = fewest
		}
	}
	return ctx.Err()
}

// existing resolves revisions, and leaves out those that git has collected.
func (in *inheritance) existing(ctx context.Context, revisions []string) ([]OID, error) {
	if len(revisions) == 0 {
		return nil, nil
	}
	return in.repo.git.oids(ctx, append([]string{"rev-list", "--no-walk", "--ignore-missing"}, revisions...)...)
}

func (in *inheritance) shared(ctx context.Context, head OID, tips []OID) ([]OID, error) {
	if len(tips) == 0 {
		return nil, nil
	}
	return in.repo.mergeBases(ctx, head, tips...)
}

// had reports whether a commit is no news to a work whose HEAD was at before.
func (in *inheritance) had(ctx context.Context, before, commit OID) bool {
	if known := slices.Contains(in.Inherited, commit); known || before == "" {
		return known
	}
	had, _ := in.repo.Contains(ctx, before, commit)
	return had
}

// takeShared inherits what head shares with the tips, and reports whether that is all of head.
func (in *inheritance) takeShared(ctx context.Context, head, before OID, tips []OID) (all bool, err error) {
	shared, err := in.shared(ctx, head, tips)
	for _, commit := range shared {
		if err == nil && !in.had(ctx, before, commit) {
			err = in.take(ctx, commit, before)
		}
	}
	return slices.Contains(shared, head), err
}

// take inherits the newest commits of tip's history that are not the agent's, and notes those of the agent's below them.
func (in *inheritance) take(ctx context.Context, tip, before OID) error {
	own, err := in.ownCommits(ctx, tip, before)
	if err != nil {
		return err
	}
	var taken []OID
	for queue, i := []OID{tip}, 0; i < len(queue); i++ {
		parents, isOwn := own[queue[i]]
		if !isOwn && (i == 0 || !in.had(ctx, before, queue[i])) {
			taken = append(taken, queue[i])
		}
		for _, parent := range parents {
			if !slices.Contains(queue, parent) {
				queue = append(queue, parent)
			}
		}
	}
	if len(own) > 0 && len(taken) > 0 {
		below, err := in.repo.git.oids(ctx, in.beyondBase([]string{"--topo-order", "--reverse"}, taken...)...)
		if err != nil {
			return err
		}
		in.Pushed = append(in.Pushed, slices.DeleteFunc(below, func(commit OID) bool { _, isOwn := own[commit]; return !isOwn })...)
	}
	in.Inherited = append(in.Inherited, taken...)
	return nil
}

// ownCommits gives the parents of each commit of the agent's that tip has and the base lacks.
func (in *inheritance) ownCommits(ctx context.Context, tip, before OID) (map[OID][]OID, error) {
	if tip == in.base {
		return nil, nil
	}
	out, err := in.repo.git.output(ctx, in.beyondBase([]string{"--no-commit-header", "--format=%H %P%x00%ce"}, tip)...)
	if err != nil || out == "" {
		return nil, err
	}
	// A restored task has no reflog of what it made earlier.
	earlier, err := in.repo.git.oids(ctx, in.beyondBase(nil, before)...)
	own := map[OID][]OID{}
	for line := range strings.Lines(out) {
		hashes, email, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\x00")
		var commits []OID
		for hash := range strings.FieldsSeq(hashes) {
			commits = append(commits, OID(hash))
		}
		if (email == internalEmail || slices.Contains(in.Emails, email)) && (in.created[commits[0]] || slices.Contains(earlier, commits[0])) {
			own[commits[0]] = commits[1:]
		}
	}
	return own, err
}

// beyondBase is the command that lists the history of tips, without what is inherited or on the base.
func (in *inheritance) beyondBase(options []string, tips ...OID) []string {
	return slices.Concat([]string{"rev-list", "--ignore-missing"}, options, oidArgs(tips...), []string{"--not"},
		oidArgs(append(slices.Clone(in.Inherited), in.base)...))
}
