package worktree

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"sluice/fault"
	"sluice/plain"
)

// Open finds the repository around dir. Its errors are ready to show. It asks for git's version only to explain a failure.
func Open(ctx context.Context, dir string) (*Repo, error) {
	git := runner{dir: dir}
	out, err := git.line(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir",
		"--git-common-dir", "--show-prefix", "--verify", "--quiet", "HEAD")
	lines := strings.Split(out, "\n")
	failed := err != nil && !isExit1(err)
	if err != nil || len(lines) != 5 {
		if err := CheckGit(ctx); err != nil {
			return nil, err
		}
	}
	// Only a main checkout that leads back to its git directory shows that the config is sound.
	if failed || len(lines) < 3 || gitDirAt(lines[0]) != lines[2] || exists(filepath.Join(lines[2], rootNote)) {
		if found := Find(dir); found != nil {
			if err := found.CheckConfig(ctx); err != nil {
				return nil, err
			}
		}
	}
	if failed {
		return nil, explainOpen(dir, err)
	}
	if err != nil {
		// An orphan branch has no commit either, in a repository that has many.
		if tip, _ := git.line(ctx, "rev-list", "-1", "--branches"); tip == "" {
			return nil, fault.Refuse(`This repository has no commits yet, and agents start from one. ` +
				`Make a first commit: git add -A && git commit -m "First commit"`)
		}
		lines = append(lines, "")
	}
	if len(lines) != 5 {
		return nil, fault.Refuse("The path %s has a line break, which git's worktrees can't record. Rename the directory.",
			plain.Line(dir))
	}
	r := &Repo{
		Root: lines[0], Checkout: lines[0], CommonDir: usersGitDir(lines[2]), Prefix: strings.TrimSuffix(lines[3], "/"),
		shared: newShared(),
	}
	if lines[1] != r.CommonDir {
		r.Root = r.mainCheckout(ctx, git, lines[1])
	}
	r.git = runner{dir: r.Root, root: r.Root}
	return r, nil
}

// CheckGit refuses a git that is missing or too old.
func CheckGit(ctx context.Context) error {
	out, err := runner{}.line(ctx, "version")
	if errors.Is(err, exec.ErrNotFound) {
		return fault.Refuse("git is not on PATH. Install git 2.38 or newer.")
	} else if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(out, "git version %d.%d", &major, &minor); err != nil || major < 2 || major == 2 && minor < 38 {
		return fault.Refuse("%s is too old: the gate needs its merge-tree. Install git 2.38 or newer.", plain.Line(out))
	}
	return nil
}

func explainOpen(dir string, err error) error {
	dir = plain.Line(dir)
	switch text := err.Error(); {
	case strings.Contains(text, "not a git repository"):
		return fault.Refuse(`%s is not a git repository. Go to one, make one with "git init", or try "sluice demo".`, dir)
	case strings.Contains(text, "must be run in a work tree"):
		return fault.Refuse(`%s is a bare repository or a git directory, with no files checked out. Run Sluice in a checkout; `+
			`"git worktree add" makes one.`, dir)
	}
	return fault.As(fault.Refused, err)
}

// mainCheckout finds the main checkout from a linked worktree. Git can't always
// tell: it keeps no record of the checkout that belongs to a separate git directory.
func (r *Repo) mainCheckout(ctx context.Context, git runner, gitDir string) string {
	if root := readLine(filepath.Join(gitDir, rootNote)); root != "" && exists(filepath.Join(root, ".git")) {
		return root
	}
	common := git.with("GIT_DIR=" + r.CommonDir)
	if top, _ := common.optional(ctx, "config", "--get", "core.worktree"); filepath.IsAbs(top) {
		return realPath(top)
	} else if top != "" { // a submodule
		return realPath(filepath.Join(r.CommonDir, top))
	}
	list, _ := common.checkouts(ctx)
	if filepath.Base(r.CommonDir) == ".git" && len(list) > 0 && !list[0].bare {
		return filepath.Dir(r.CommonDir)
	}
	// A bare repository has none, so the checkout of its default branch stands in.
	head, _ := common.optional(ctx, "symbolic-ref", "--quiet", "HEAD")
	for _, c := range list {
		if head != "" && c.ref == head && exists(filepath.Join(c.dir, ".git")) {
			return c.dir
		}
	}
	return r.Checkout
}
