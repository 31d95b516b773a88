package worktree

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// checkoutSettings is what decides, besides the commit, which files git writes and with what content.
type checkoutSettings struct {
	digest  string
	filters []string // those that are configured, besides the portable ones
}

// portableFilters give the same file in any worktree. Another may put in a path, a branch or the date.
var portableFilters = []string{"lfs", "git-crypt", "crypt"}

func (t *Tree) checkoutSettings(ctx context.Context) (s checkoutSettings, err error) {
	facts, err := t.git.records(ctx, "config", "-z", "--get-regexp", `^(core|filter|lfs|attr|index|feature|sparse)\.`)
	home := os.Getenv("HOME")
	attributes := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "attributes")
	for _, fact := range facts {
		key, value, _ := strings.Cut(fact, "\n")
		if name, ok := strings.CutPrefix(key, "filter."); ok && (strings.HasSuffix(key, ".smudge") || strings.HasSuffix(key, ".process")) {
			if name = strings.TrimSuffix(name, filepath.Ext(name)); !slices.Contains(portableFilters, name) {
				s.filters = append(s.filters, name)
			}
		} else if key == "core.attributesfile" {
			if attributes = value; strings.HasPrefix(value, "~/") {
				attributes = filepath.Join(home, value[2:])
			}
		}
	}
	facts = append(facts, os.Getenv("GIT_LFS_SKIP_SMUDGE"), readLine(attributes), readLine(t.file("info/attributes")),
		readLine(t.file("info/sparse-checkout")))
	s.digest = digest([]byte(strings.Join(facts, "\x00")))
	return s, err
}

// refuseOwnFilters fails if one of the filters applies to a file of commit.
func (t *Tree) refuseOwnFilters(ctx context.Context, filters []string, commit OID) error {
	if len(filters) == 0 {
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
func (t *Tree) sameAttributes(ctx context.Context, a, b OID) bool {
	changed, err := t.git.records(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", string(a), string(b))
	return err == nil && !slices.ContainsFunc(changed, func(path string) bool {
		return filepath.Base(path) == ".gitattributes" || path == ".lfsconfig"
	})
}
