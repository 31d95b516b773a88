package worktree

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// checkoutSettings is what decides, besides the commit, which files git writes and with what content.
type checkoutSettings struct {
	digest     string
	conversion string   // a digest of only those that decide a file's content
	filters    []string // those that are configured, besides the pure ones
	commands   []string // with which those write files
}

// pureFilters make a file from its blob alone. Another may read any file, or put in a path, a branch or the date.
var pureFilters = []string{"lfs", "git-crypt"}

// transcrypt is a filter that gives the same file in any worktree, but its script and its password can change.
const transcrypt = "crypt"

// conversionKeys are those of git's config that decide a file's content, besides the filters.
var conversionKeys = []string{
	"core.autocrlf", "core.eol", "core.symlinks", "attr.tree", "lfs.fetchinclude", "lfs.fetchexclude", "lfs.skipdownloaderrors",
}

// ConversionSettings returns a digest of what decides the content of checked-out files, besides their tree.
// It covers the programs and scripts that a filter's command names by a full path or finds on PATH, but not what those read.
func (r *Repo) ConversionSettings(ctx context.Context) (string, error) {
	s, err := readCheckoutSettings(ctx, r.git, r.CommonDir)
	stamps := []string{s.conversion}
	for _, word := range strings.FieldsFunc(strings.Join(s.commands, " "), func(r rune) bool { return strings.ContainsRune(" \t\n'\";|&()<>=", r) }) {
		if info, missing := os.Stat(r.git.locate(word)); missing == nil && info.Mode().IsRegular() {
			stamps = append(stamps, fmt.Sprint(word, info.Size(), info.ModTime().UnixNano()))
		}
	}
	return digest([]byte(strings.Join(stamps, "\x00"))), err
}

// locate returns the file outside the worktree that a word of a shell command names, or "".
func (g runner) locate(word string) string {
	if word = os.Expand(word, g.getenv); strings.HasPrefix(word, "~/") {
		return filepath.Join(g.getenv("HOME"), word[2:])
	} else if filepath.IsAbs(word) {
		return word
	}
	for _, dir := range filepath.SplitList(g.getenv("PATH")) {
		if file := filepath.Join(dir, word); filepath.IsAbs(dir) && !strings.Contains(word, "/") && exists(file) {
			return file
		}
	}
	return ""
}

// systemAttributes returns the places where the system's attributes file may be. Git names it only from 2.42 on.
var systemAttributes = sync.OnceValue(func() []string {
	if file, err := (runner{dir: "/"}).with("GIT_ATTR_NOSYSTEM=0").line(context.Background(), "var", "GIT_ATTR_SYSTEM"); err == nil {
		return []string{file}
	}
	program := runner{}.locate("git")
	return []string{
		"/etc/gitattributes", filepath.Join(program, "../../etc/gitattributes"), filepath.Join(realPath(program), "../../etc/gitattributes"),
		"/Library/Developer/CommandLineTools/usr/share/git-core/gitattributes",
	}
})

func readCheckoutSettings(ctx context.Context, git runner, gitDir string) (s checkoutSettings, err error) {
	facts, err := git.records(ctx, "config", "-z", "--get-regexp", `^(core|filter|lfs|attr|index|feature|sparse)\.`)
	if isExit1(err) {
		err = nil
	}
	var converting []string
	home := git.getenv("HOME")
	attributes := filepath.Join(cmp.Or(git.getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "attributes")
	for _, fact := range facts {
		key, value, _ := strings.Cut(fact, "\n")
		if strings.HasPrefix(key, "filter.") || slices.Contains(conversionKeys, key) {
			converting = append(converting, fact)
		}
		if name, ok := strings.CutPrefix(key, "filter."); ok && (strings.HasSuffix(key, ".smudge") || strings.HasSuffix(key, ".process")) {
			if name = strings.TrimSuffix(name, filepath.Ext(name)); !slices.Contains(pureFilters, name) {
				s.filters, s.commands = append(s.filters, name), append(s.commands, value)
			}
		} else if key == "attr.tree" && value != "HEAD" { // HEAD's are those of the tree
			tree, _ := git.optional(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", value)
			converting = append(converting, tree)
		} else if key == "core.attributesfile" {
			if attributes = value; strings.HasPrefix(value, "~/") {
				attributes = filepath.Join(home, value[2:])
			}
		}
	}
	converting = append(converting, git.getenv("GIT_LFS_SKIP_SMUDGE"), readLine(attributes), readLine(filepath.Join(gitDir, "info/attributes")))
	converting = append(converting, git.getenv("GIT_ATTR_NOSYSTEM"))
	for _, file := range systemAttributes() {
		converting = append(converting, readLine(file))
	}
	s.conversion = digest([]byte(strings.Join(converting, "\x00")))
	s.digest = digest([]byte(strings.Join(append(facts, s.conversion, readLine(filepath.Join(gitDir, "info/sparse-checkout"))), "\x00")))
	return s, err
}

// getenv returns a variable as git gets it, which may be from a client's environment.
func (g runner) getenv(name string) string {
	if g.base == nil {
		return os.Getenv(name)
	}
	return runner{env: g.base}.variable(name + "=")
}

// refuseOwnFilters fails if one of the filters applies to a file of commit, and may write it otherwise in another worktree.
func (t *Tree) refuseOwnFilters(ctx context.Context, filters []string, commit OID) error {
	if filters = slices.DeleteFunc(slices.Clone(filters), func(name string) bool { return name == transcrypt }); len(filters) == 0 {
		return nil
	}
	git := t.git.index(t.file(private + "index")).set("index.sparse=false")
	if err := git.run(ctx, "read-tree", string(commit)); err != nil {
		return err
	}
	args := []string{"ls-files", "--"}
	for _, name := range filters {
		args = append(args, ":(attr:filter="+name+")")
	}
	filtered, err := git.output(ctx, args...)
	if filtered != "" {
		return errOwnFilter
	}
	return err
}

// sameAttributes reports whether the files that two trees share are written alike. Git would not write them again.
func sameAttributes(ctx context.Context, git runner, a, b OID) bool {
	// A partial clone would ask its remote for a tree that has been pruned.
	changed, err := git.with("GIT_NO_LAZY_FETCH=1").records(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames",
		string(a), string(b), "--")
	return err == nil && !slices.ContainsFunc(changed, isAttributeFile)
}

func isAttributeFile(path string) bool {
	return filepath.Base(path) == ".gitattributes" || path == ".lfsconfig"
}
