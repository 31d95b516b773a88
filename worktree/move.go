package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sluice/fault"
	"sluice/plain"
)

// Move takes a branch from one commit to another.
type Move struct {
	Branch string `json:"branch"`
	From   OID    `json:"from"`
	To     OID    `json:"to"`
}

// ErrMoved means that the branch was not where a Move expected it.
var ErrMoved = errors.New("the base has moved")

// mover carries out a Move in the checkout that has the branch.
//
// git merge --ff-only is not enough. It is no compare-and-swap, and when it is
// killed it leaves a lock that can't be told from the user's own. So we take
// index.lock ourselves, with our name in it, and git works on a copy of the
// index. The order is: files, then the ref, then the index. The ref decides:
// interrupted before it, the move is rolled back; after it, finished.
type mover struct {
	Move
	repo    *Repo
	git     runner
	dir     string // empty if the branch isn't checked out
	gitDir  string
	changes []Change
}

func (m *mover) lockFile() string { return filepath.Join(m.gitDir, "index.lock") }

func (m *mover) lockText() string { return "sluice is moving " + m.Branch + " to " + string(m.To) }

// nextIndex exists from just before the first file changes until the move is whole.
func (m *mover) nextIndex() string { return filepath.Join(m.gitDir, private+"next-index") }

// trialIndex becomes nextIndex once nothing is found to be in the way.
func (m *mover) trialIndex() string { return m.nextIndex() + "-trial" }

func (r *Repo) mover(ctx context.Context, move Move) (m *mover, err error) {
	if err := r.CheckConfig(ctx); err != nil {
		return nil, err
	}
	m = &mover{Move: move, repo: r, git: r.git}
	// A branch may be an alias, such as master for main, and checkouts list the real one.
	if target, err := r.git.optional(ctx, "symbolic-ref", "--quiet", heads+move.Branch); err != nil {
		return nil, err
	} else if target != "" {
		m.Branch = strings.TrimPrefix(target, heads)
	}
	if m.dir, err = r.holder(ctx, m.Branch); err != nil {
		return nil, err
	}
	if m.dir != "" {
		m.git = r.git.in(m.dir)
		if m.gitDir, err = m.git.line(ctx, "rev-parse", "--absolute-git-dir"); err != nil {
			return nil, err
		}
		if m.changes, err = r.rawChanges(ctx, move.From, move.To); err != nil {
			return nil, err
		}
	}
	m.git.dirLock, err = lockDir(ctx, r.CommonDir)
	return m, err
}

// Move moves the branch, and with it the index and files of the checkout that
// has it, keeping unrelated edits. It is all or nothing: if an edit, a lock or
// an unfinished operation is in the way, it refuses and changes nothing. Once
// begun it ignores ctx. After a crash, call RecoverMove with the same Move.
func (r *Repo) Move(ctx context.Context, move Move, reason string) error {
	m, err := r.mover(ctx, move)
	if err != nil {
		return err
	}
	defer unlockDir(m.git.dirLock)
	ctx = context.WithoutCancel(ctx)
	if err := m.checkRewrite(); err != nil {
		return err
	}
	if m.dir == "" {
		return m.moveRef(ctx, reason)
	}
	if exists(filepath.Join(m.gitDir, branchNote)) {
		return fault.Refuse("%s is a task's branch, which only its agent moves. Merge that task first, or choose another base.", m.Branch)
	}
	if err := m.lock(); err != nil {
		return err
	}
	err = m.prepare(ctx)
	if err == nil {
		err = m.git.index(m.nextIndex()).run(ctx, "read-tree", "-m", "-u", string(m.From), string(m.To))
	}
	if err == nil {
		err = m.moveRef(ctx, reason)
	}
	if stuck := m.conclude(ctx, err == nil); stuck != nil {
		return errors.Join(err, stuck)
	}
	return err
}

func (m *mover) lock() error {
	file, err := os.OpenFile(m.lockFile(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fault.Refuse("Git is busy in your checkout: %s exists. Let it finish, or delete that file if no git is running, "+
			"then try again.", plain.Line(m.lockFile()))
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(m.lockText())
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(m.lockFile())
	}
	return err
}

// checkRewrite finds a rebase or bisect of the branch, which git lists as a
// detached HEAD. Aborting a rebase would drop whatever landed meanwhile.
func (m *mover) checkRewrite() error {
	for _, gitDir := range append(m.repo.entries(), m.repo.CommonDir) {
		for _, file := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"} {
			if strings.TrimPrefix(readLine(filepath.Join(gitDir, file)), heads) == m.Branch {
				return m.busy(gitDir)
			}
		}
	}
	return nil
}

func (m *mover) busy(gitDir string) error {
	return fault.Refuse("A %s of %s is in progress in your checkout. Finish or abort it, then try again.", operationInProgress(gitDir),
		m.Branch)
}

func (m *mover) checkTip(ctx context.Context) (OID, error) {
	tip, err := m.repo.Tip(ctx, m.Branch)
	if err == nil && tip != m.From {
		err = fault.Refuse("%w: %s is no longer at %s. Try again.", ErrMoved, m.Branch, m.From.Short())
	}
	return tip, err
}

// prepare does everything that may refuse, while nothing has changed yet.
func (m *mover) prepare(ctx context.Context) error {
	_ = os.Remove(m.nextIndex()) // from a crash whose lock the user has removed
	_ = os.Remove(m.nextIndex() + ".lock")
	if operationInProgress(m.gitDir) != "" {
		return m.busy(m.gitDir)
	}
	if _, err := m.checkTip(ctx); err != nil {
		return err
	}
	if head, _ := m.git.optional(ctx, "symbolic-ref", "--quiet", "HEAD"); head != heads+m.Branch {
		return fault.Refuse("Your checkout left %s just now. Try again.", m.Branch)
	}
	trial := m.trialIndex()
	_ = os.Remove(trial + ".lock")
	git := m.git.index(trial)
	err := copyFile(filepath.Join(m.gitDir, "index"), trial)
	if errors.Is(err, fs.ErrNotExist) { // nothing was ever checked out
		err = git.run(ctx, "read-tree", "--empty")
	}
	if err != nil {
		return err
	}
	state, err := readStatus(ctx, git.with("GIT_OPTIONAL_LOCKS=1"), "--untracked-files=no", "--ignore-submodules=all")
	if err != nil {
		return err
	}
	if len(state.unmerged) > 0 {
		return fault.Refuse("Your checkout has an unsettled conflict in %s. Settle it, then try again.", plain.Line(state.unmerged[0]))
	}
	if path := m.obstacle(state); path != "" {
		return fault.Refuse("Your uncommitted %s is in the way, so nothing was changed. Commit it or move it aside, then try again.",
			plain.Line(path))
	}
	if err := git.run(ctx, "read-tree", "--dry-run", "-m", "-u", string(m.From), string(m.To)); err != nil {
		return fault.Refuse("Your checkout can't follow, so nothing was changed (%w).", err)
	}
	return os.Rename(trial, m.nextIndex())
}

func (m *mover) moveRef(ctx context.Context, reason string) error {
	// With hooks: reference-transaction is how some people guard a branch.
	err := m.git.withHooks().run(ctx, "update-ref", "-m", reason, heads+m.Branch, string(m.To), string(m.From))
	if err == nil {
		return nil
	}
	if wasKilled(err) {
		m.removeRefLocks()
	}
	switch tip, moved := m.checkTip(ctx); {
	case tip == m.To:
		return nil
	case moved != nil:
		return moved
	}
	return fault.Refuse("Git would not move %s (%w).", m.Branch, err)
}
