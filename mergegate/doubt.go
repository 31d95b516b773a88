package mergegate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"sluice/fault"
	"sluice/mergegate/machine"
	"sluice/sandbox"
	"sluice/worktree"
)

// doubt is a set of reasons why a command may have failed on a tree that is sound.
// Such a failure doesn't count until the command has run again without them.
type doubt uint8

const (
	besideOthers    doubt = 1 << iota // another judgment's command ran while this one's did, or between two of them
	betweenOthers                     // only between
	besideFixedPort                   // or shared state, so it may have used another's server or data, and even a pass fails
	lowPriority                       // on a busy machine
	fullDisk                          // while the pool has other worktrees
	outOfRoom                         // with no remedy, so that there is no verdict
	damaged                           // its worktree
	interrupted                       // the watch may have failed one of its calls
)

// inDoubt reports a failure that doesn't count yet.
func (r Run) inDoubt() bool { return failed(r) && r.doubts != 0 }

// saysNoSpace finds ENOSPC or EDQUOT in what a program printed. A write that fails at once never shows in the disk's figures.
func saysNoSpace(text string) bool {
	text = strings.ToLower(text)
	const gitsWords = "out of diskspace"
	return strings.Contains(text, syscall.ENOSPC.Error()) || strings.Contains(text, syscall.EDQUOT.Error()) || strings.Contains(text, gitsWords)
}

// isNoSpace falls back on the words of git and other programs, whose errors have no type.
func isNoSpace(err error) bool {
	return errors.As(err, new(noRoomError)) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || saysNoSpace(err.Error())
}

// ranOutOfRoom reports whether a full disk explains a command's failure. Its words alone may be those of a test.
func (g *Gate) ranOutOfRoom(run Run, env []string, sawLowDisk bool) bool {
	const nextToNothing = 256 << 10
	if !failed(run) {
		return false
	} else if free, size := machine.Disk(g.dir); size > 0 && free < nextToNothing {
		return true
	}
	temporary, cacheHome := sandbox.CommonDirs(env)
	return saysNoSpace(run.Output+run.Detail) && (sawLowDisk || slices.ContainsFunc(append(temporary, cacheHome, g.dir), diskIsLow))
}

// noRoomError ends a judgment without a verdict.
type noRoomError struct{ cause error }

func (noRoomError) Error() string {
	return fmt.Sprintf("the disk is full (%v), so the gate has no verdict. The work is safe; free some space and try again", syscall.ENOSPC)
}

func (e noRoomError) Unwrap() error { return e.cause }

// explainFullDisk words alike all the errors that a full disk causes.
func explainFullDisk(err error) error {
	if err != nil && isNoSpace(err) {
		return noRoomError{err}
	}
	return err
}

// beginAttempt starts on a tree, afresh unless it builds on the setup of an earlier step. Until
// endAttempt, the pool may call giveWay for a rank that displaces the judgment's.
func (b *checkWorktree) beginAttempt(tree worktree.OID, giveWay func() bool) {
	if b.wanted = tree; b.pinned {
		giveWay = nil
	}
	if b.giveWay = giveWay; b.lease != nil {
		b.gate.pool.change(func() {
			if b.lease.preempt, b.lease.preempted = giveWay, false; b.holds == "" || b.last.tree != tree {
				b.lease.own, b.lease.others = nil, nil
			}
		})
	}
}

func (b *checkWorktree) endAttempt() {
	b.beginAttempt(b.wanted, nil)
	b.expect(nil)
}

func (b *checkWorktree) stopRunningAlone() {
	if b.alone = false; b.lease != nil {
		b.gate.pool.yield(b.lease)
	}
}

// remediable leaves out the doubts that another run would not remove.
func (b *checkWorktree) remediable(doubts doubt) doubt {
	if b.pinned {
		doubts &^= fullDisk | damaged
	}
	if doubts&fullDisk != 0 && !b.crowdedDisk && len(membersIn(b.gate.dir)) < 2 {
		doubts &^= fullDisk
	}
	return doubts &^ b.removed
}

// doubtsOfError blames the worktree for any failure of git or of the file system in it.
func (b *checkWorktree) doubtsOfError(err error) doubt {
	if b.lease == nil {
		return 0
	}
	if diskIsLow(b.gate.dir) || isNoSpace(err) {
		return b.remediable(damaged | fullDisk)
	} else if fault.KindOf(err) == fault.Refused && (b.scratch == nil || b.scratch.Intact()) {
		return 0
	}
	return b.remediable(damaged)
}

// remove takes away the reasons for doubt, and what the doubtful run left in the worktree.
func (b *checkWorktree) remove(ctx context.Context, doubts doubt) error {
	if doubts == outOfRoom {
		return syscall.ENOSPC
	}
	if err := b.takeBackUsed(ctx); err != nil {
		return err
	}
	b.removed |= doubts & (lowPriority | fullDisk | damaged | interrupted)
	b.alone, b.holds = b.alone || doubts&(besideOthers|besideFixedPort) != 0, ""
	b.uncached = b.uncached || doubts&besideFixedPort != 0
	if doubts&damaged != 0 {
		b.close()
		if err := b.lease.member.remove(ctx, b.repo, b.gate.dir); err != nil {
			return err
		}
	}
	if doubts&fullDisk != 0 {
		b.gate.pool.shrink()
		b.release()
	}
	return nil
}
