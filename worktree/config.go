package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/plain"
)

// Find finds the repository around dir from its files alone, for when git
// refuses to. It returns nil if there is none.
func Find(dir string) *Repo {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil
	}
	dir = realPath(dir)
	top := dir
	for gitDirAt(top) == "" {
		if top == filepath.Dir(top) {
			return nil
		}
		top = filepath.Dir(top)
	}
	gitDir := gitDirAt(top)
	r := &Repo{Root: top, Checkout: top, CommonDir: gitDir, Prefix: strings.TrimPrefix(dir[len(top):], "/"), shared: newShared()}
	if common := readLine(filepath.Join(gitDir, "commondir")); common != "" {
		r.CommonDir = pathFrom(gitDir, common)
	}
	r.CommonDir = usersGitDir(r.CommonDir)
	if gitDir != r.CommonDir {
		for _, root := range []string{filepath.Dir(r.CommonDir), readLine(filepath.Join(gitDir, rootNote))} {
			if root != "" && gitDirAt(root) == r.CommonDir {
				r.Root = root
			}
		}
	}
	r.git = runner{dir: r.Root, root: r.Root}
	return r
}

// usersGitDir steps out of a task's git directory, which lies in the repository's.
func usersGitDir(dir string) string {
	if exists(filepath.Join(dir, rootNote)) {
		return filepath.Dir(filepath.Dir(dir))
	}
	return dir
}

// gitDirAt returns the git directory that top/.git is or names, or "".
func gitDirAt(top string) string {
	dir := filepath.Join(top, ".git")
	if named, ok := strings.CutPrefix(readLine(dir), "gitdir: "); ok {
		dir = pathFrom(top, named)
	}
	if !exists(filepath.Join(dir, "HEAD")) {
		return ""
	}
	return realPath(dir)
}

func pathFrom(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return realPath(path)
}

// ConfigFiles lists the files that CheckConfig reads.
func (r *Repo) ConfigFiles() []string {
	return []string{filepath.Join(r.CommonDir, "config"), filepath.Join(r.CommonDir, "config.worktree")}
}

// CheckConfig refuses a git config that can't be read, or that cuts the main
// checkout off from its repository. Git would then move the base without the
// user's files, or write them somewhere else.
func (r *Repo) CheckConfig(ctx context.Context) error {
	// Outside the repository, since inside it git dies of these very settings.
	git := r.git.in("/")
	for i, file := range r.ConfigFiles() {
		if !exists(file) {
			continue
		}
		records, err := git.records(ctx, "config", "-z", "--file", file, "--type=bool-or-str", "--get-regexp",
			`^(core\.bare|core\.worktree|extensions\.worktreeconfig)$`)
		if err != nil && !isExit1(err) {
			if wasKilled(err) || ctx.Err() != nil {
				return err
			}
			return refuseConfig("Git can't read its config (%w). Fix that file; nothing can start or merge until then.", err)
		}
		values := map[string]string{}
		for _, record := range records {
			key, value, _ := strings.Cut(record, "\n")
			values[key] = value
		}
		command := []string{"git config", "git config --worktree"}[i]
		if values["core.bare"] == "true" && r.hasMainCheckout(ctx) {
			return refuseConfig(`core.bare is true in %s, although %s is a checkout. `+
				`Nothing can start or merge until you run "%s core.bare false" there.`,
				plain.Line(file), plain.Line(r.Root), command)
		}
		if top := values["core.worktree"]; top != "" && gitDirAt(r.Root) == r.CommonDir &&
			gitDirAt(pathFrom(r.CommonDir, top)) != r.CommonDir {
			return refuseConfig(`core.worktree in %s names %s, which is not this repository's checkout. `+
				`Nothing can start or merge until you delete that line, or run "%s --unset core.worktree" in %s.`,
				plain.Line(file), plain.Line(top), command, plain.Line(r.Root))
		}
		if values["extensions.worktreeconfig"] != "true" {
			break
		}
	}
	return nil
}

// ConfigError marks a refusal of CheckConfig's.
type ConfigError struct{ Err error }

func (e ConfigError) Error() string { return e.Err.Error() }

func (e ConfigError) Unwrap() error { return e.Err }

// IsConfigError reports whether err's chain has a ConfigError.
func IsConfigError(err error) bool { return errors.As(err, new(ConfigError)) }

func refuseConfig(format string, args ...any) error {
	return ConfigError{fault.Refuse(format, args...)}
}

// hasMainCheckout tells a checkout from the directory that holds a bare
// repository named .git. One that was made bare on purpose keeps its index, but not its files.
func (r *Repo) hasMainCheckout(ctx context.Context) bool {
	if gitDirAt(r.Root) != r.CommonDir || !exists(filepath.Join(r.CommonDir, "index")) {
		return false
	}
	tracked, err := r.git.in("/").with("GIT_DIR="+r.CommonDir).records(ctx, "ls-tree", "-z", "--name-only", "HEAD")
	return err != nil || len(tracked) == 0 || slices.ContainsFunc(tracked, func(name string) bool {
		_, err := os.Lstat(filepath.Join(r.Root, name))
		return err == nil && gitDirAt(filepath.Join(r.Root, name)) == ""
	})
}
