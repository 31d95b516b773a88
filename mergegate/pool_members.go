package mergegate

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/mergegate/machine"
	"sluice/worktree"
)

// unusedLimit is how long a worktree is kept without a use.
const unusedLimit = 7 * 24 * time.Hour

// member numbers one of the pool's worktrees, from 1.
type member int

const noMember member = 0

// dir holds the member's worktree and all that belongs to it alone. The first is where format 1 has the only one.
func (m member) dir(pool string) string {
	if m == 1 {
		return pool
	}
	return filepath.Join(pool, "pool", strconv.Itoa(int(m)))
}

// worktree has the same name in every member, since a tool may name things after its directory.
func (m member) worktree(pool string) string { return filepath.Join(m.dir(pool), "gate") }

func (m member) markUsed(pool string) {
	_ = os.WriteFile(filepath.Join(m.dir(pool), "used"), nil, 0o600)
}

func (m member) lastUsed(pool string) time.Time {
	for _, path := range []string{filepath.Join(m.dir(pool), "used"), m.worktree(pool)} {
		if info, err := os.Lstat(path); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
}

func (m member) remove(ctx context.Context, repo *worktree.Repo, pool string) error {
	with := []string{m.dir(pool)}
	if m == 1 { // its directory also holds what the members share
		first := checkWorktree{heldWorktree: heldWorktree{dir: pool}}
		with = []string{first.installationFile(), first.poetryDir(), first.tempDir(), filepath.Join(pool, "used")}
	}
	if info, err := os.Stat(pool); err == nil && !info.IsDir() {
		_ = os.Remove(pool)
	} else if info, err := os.Lstat(filepath.Join(pool, "pool")); err == nil && !info.IsDir() {
		_ = os.Remove(filepath.Join(pool, "pool"))
	}
	return repo.RemoveScratch(ctx, m.worktree(pool), with...)
}

// membersIn lists those that are on the disk, in order.
func membersIn(pool string) (members []member) {
	if _, err := os.Lstat(member(1).worktree(pool)); err == nil {
		members = append(members, 1)
	}
	entries, _ := os.ReadDir(filepath.Join(pool, "pool"))
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil && n > 1 {
			members = append(members, member(n))
		}
	}
	slices.Sort(members)
	return members
}

// diskIsLow reports that the pool should take no more room.
func diskIsLow(dir string) bool {
	free, size := machine.Disk(dir)
	return free < min(512<<20, size/10)
}

func (p *pool) limit() int { return cmp.Or(p.parallel, defaultParallel) }

// freeMember prefers one that is set up for the tree, and then the lowest that exists, so that the higher ones fall out of use.
func (p *pool) freeMember(tree worktree.OID, holders []*lease) member {
	if len(holders) >= p.limit() || p.shrunk() && len(holders)+len(p.removing) > 0 {
		return noMember
	}
	taken := func(m member) bool {
		return slices.Contains(p.removing, m) || slices.ContainsFunc(holders, func(l *lease) bool { return l.member == m })
	}
	free := slices.DeleteFunc(membersIn(p.dir), func(m member) bool { return int(m) > p.limit() || taken(m) })
	if at := slices.IndexFunc(free, func(m member) bool { return tree != "" && p.trees[m] == tree }); at >= 0 && !p.shrunk() {
		return free[at]
	} else if len(free) > 0 {
		return free[0]
	}
	for m := member(1); int(m) <= p.limit(); m++ {
		if !taken(m) && (len(holders) == 0 || !diskIsLow(p.dir)) {
			return m
		}
	}
	return noMember
}

// removeIdle deletes the members that nobody holds and that unwanted, which is called under the lock, chooses.
func (p *pool) removeIdle(ctx context.Context, repo *worktree.Repo, unwanted func(member) bool) (err error) {
	var chosen []member
	p.change(func() {
		chosen = slices.DeleteFunc(membersIn(p.dir), func(m member) bool {
			return slices.Contains(p.removing, m) || slices.ContainsFunc(p.leases, func(l *lease) bool { return l.member == m }) || !unwanted(m)
		})
		p.removing = append(p.removing, chosen...)
	})
	for _, m := range chosen {
		err = errors.Join(err, m.remove(ctx, repo, p.dir))
		p.change(func() { p.removing = slices.DeleteFunc(p.removing, func(other member) bool { return other == m }) })
	}
	return err
}

// trim deletes the idle members past the limit, and on a full disk all but the first.
func (p *pool) trim(ctx context.Context, repo *worktree.Repo) {
	p.trimming.Lock() // so that whoever needs the room has it on return
	defer p.trimming.Unlock()
	members, low := membersIn(p.dir), diskIsLow(p.dir)
	_ = p.removeIdle(ctx, repo, func(m member) bool { // what is left is tried again next time
		return int(m) > p.limit() || (low || p.shrunk()) && len(members) > 0 && m > members[0]
	})
}

// MakeRoom reports whether a failure outside the gate may have come from the pool's filling the disk. If so, it has
// shrunk the pool to one worktree. The commands that were running start again, one tree at a time.
func (g *Gate) MakeRoom(ctx context.Context, failure error) bool {
	const checkoutFailed = "unable to write file" // git names no cause, and what it had written is gone again
	if !isNoSpace(failure) && !strings.Contains(failure.Error(), checkoutFailed) && !diskIsLow(g.dir) {
		return false
	}
	p, crowded := g.pool, false
	p.change(func() {
		if crowded = p.shrunk() || len(membersIn(p.dir)) > 1; crowded {
			p.shrunkAt = time.Now()
			for _, l := range p.holders() {
				l.giveWay()
			}
		}
	})
	if !crowded {
		return false
	}
	// It gets a worktree once all are free, and deletes the others.
	first := checkWorktree{gate: g, repo: g.repo, priority: NewPriority(Awaited - 1)}
	defer first.release()
	return first.reserve(ctx, demand{Known: true}, nil) == nil
}

// RemoveUnused deletes the worktrees that have not been used for a week.
func (g *Gate) RemoveUnused(ctx context.Context, now time.Time) error {
	g.history.forgetOld(now)
	g.recoverLeftovers()
	return g.pool.removeIdle(ctx, g.repo, func(m member) bool { return now.Sub(m.lastUsed(g.dir)) > unusedLimit })
}

// PoolStatus is what a gate keeps in its directory.
type PoolStatus struct {
	Worktrees int              `json:"worktrees"`
	Bytes     int64            `json:"bytes"` // of the worktrees' files
	Exclusive []ExclusiveCheck `json:"exclusive"`
	InTurn    []ExclusiveCheck `json:"in_turn,omitempty"` // the others that are not run on a predicted base
}

// InspectPool reads a gate's directory, whether or not the gate is at work.
func InspectPool(dir string) PoolStatus {
	var status PoolStatus
	status.Exclusive, status.InTurn = newHistory(dir).restricted()
	for _, m := range membersIn(dir) {
		status.Worktrees++
		_ = filepath.WalkDir(m.worktree(dir), func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				if info, err := entry.Info(); err == nil {
					status.Bytes += info.Size()
				}
			}
			return nil
		})
	}
	return status
}
