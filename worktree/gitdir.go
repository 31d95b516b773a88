package worktree

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// initGitDir makes an empty git directory that borrows from an object directory and
// reads the user's config. It is written by hand, since git init would follow the user's
// templates and choice of ref storage. start is any commit of the repository.
func (t *Tree) initGitDir(start OID, objects string) error {
	if !exists(t.repo.CommonDir) {
		return goneError(t.repo.CommonDir)
	}
	for _, name := range []string{"objects/pack", "refs/heads", "refs/tags", "logs/refs", "hooks", "info"} {
		if err := makeDirs(t.file(name)); err != nil {
			return err
		}
	}
	return errors.Join(setAlternate(t.GitDir, objects),
		writeFiles(t.GitDir, map[string]string{"config": ownConfig(start), rootNote: t.repo.Root}))
}

// setAlternate lets one git directory read another object directory. Git LFS finds the large files only by an absolute path.
func setAlternate(gitDir, objects string) error {
	return writeFile(filepath.Join(gitDir, "objects", alternatesFile), []byte(objects+"\n"), 0o644)
}

// checkoutConfig holds the settings of one checkout, such as whether it is sparse.
const checkoutConfig = private + "checkout-config"

// ownConfig is a new git directory's config. What the agent sets comes after the user's settings, and stays here.
func ownConfig(start OID) string {
	format := "[core]\n\trepositoryformatversion = 0\n"
	if len(start) == sha256.Size*2 {
		format = "[extensions]\n\tobjectformat = sha256\n[core]\n\trepositoryformatversion = 1\n"
	}
	return "[include]\n\tpath = ../../config\n\tpath = " + checkoutConfig + "\n" + format + "\tbare = false\n\tlogAllRefUpdates = true\n" +
		// The sandbox keeps an agent from the user's keys. The commit that lands is Sluice's, and is signed.
		"[commit]\n\tgpgSign = false\n[tag]\n\tgpgSign = false\n"
}

// copyCheckoutSettings takes over the sparse patterns and config of the checkout with that git directory.
func (t *Tree) copyCheckoutSettings(gitDir string) (err error) {
	for from, to := range map[string]string{"config.worktree": checkoutConfig, "info/sparse-checkout": "info/sparse-checkout"} {
		if data, missing := os.ReadFile(filepath.Join(gitDir, from)); missing == nil {
			err = errors.Join(err, writeFile(t.file(to), data, 0o644))
		}
	}
	return err
}

// mainGitDir is the git directory of the main checkout.
func (r *Repo) mainGitDir() string { return cmp.Or(linkedGitDir(r.Root), r.CommonDir) }

// userFiles are the parts of a git directory that a task gets copies of. The last two hold the keys of git-crypt and transcrypt.
var userFiles = []string{"hooks", excludeFile, "info/attributes", "info/grafts", "shallow", "git-crypt", "crypt"}

// copyUserFiles brings the copies in one git directory up to date with another,
// but leaves those that were changed there. copied has a digest of each copy as it was made.
func copyUserFiles(from, to string, copied map[string]string) (err error) {
	untouched := func(name string) bool {
		data, _, err := readCopy(to, name)
		return errors.Is(err, fs.ErrNotExist) && copied[name] == "" || err == nil && digest(data) == copied[name]
	}
	names := listUserFiles(from)
	for _, name := range names {
		data, mode, unreadable := readUserFile(from, name)
		if unreadable != nil || !untouched(name) {
			continue
		}
		if have, missing := os.Stat(filepath.Join(to, name)); missing == nil && digest(data) == copied[name] &&
			have.Mode()&0o100 == mode&0o100 {
			continue
		}
		_, rules, _ := readCopy(to, name)
		if failed := writeFile(filepath.Join(to, name), slices.Concat(data, rules), mode); failed != nil {
			err = errors.Join(err, failed)
		} else {
			copied[name] = digest(data)
		}
	}
	for name := range copied {
		if !slices.Contains(names, name) && untouched(name) {
			err = errors.Join(err, os.Remove(filepath.Join(to, name)))
			delete(copied, name)
		}
	}
	return err
}

// readCopy reads a file of a task's git directory apart from the rules for setup's files. One with nothing else counts as missing.
func readCopy(gitDir, name string) (data, rules []byte, err error) {
	if data, err = os.ReadFile(filepath.Join(gitDir, name)); name == excludeFile {
		if data, rules = cutOutputRules(data); len(data) == 0 && len(rules) > 0 {
			err = fs.ErrNotExist
		}
	}
	return data, rules, err
}

func digest(data []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(data)) }

func listUserFiles(gitDir string) (names []string) {
	for _, top := range userFiles {
		// Unlike filepath.WalkDir, this follows a hooks directory that is a link.
		_ = fs.WalkDir(os.DirFS(gitDir), top, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !strings.HasSuffix(name, ".sample") {
				names = append(names, name)
			}
			return nil
		})
	}
	return names
}

// readUserFile returns what a copy should hold. A hook that finds other files
// from its own place would not find them from the copy's, so it is called where it is.
func readUserFile(gitDir, name string) ([]byte, fs.FileMode, error) {
	path := filepath.Join(gitDir, name)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, 0, cmp.Or(err, fs.ErrInvalid)
	}
	data, err := os.ReadFile(path)
	linked := realPath(path) != filepath.Join(realPath(gitDir), name)
	if filepath.Dir(name) == "hooks" && info.Mode()&0o100 != 0 && (linked || bytes.Contains(data, []byte("/.."))) {
		data = []byte("#!/bin/sh\nexec '" + strings.ReplaceAll(path, "'", `'\''`) + "' \"$@\"\n")
	}
	return data, info.Mode().Perm(), err
}
