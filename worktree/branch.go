package worktree

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"sluice/fault"
)

// slug makes a name fit for a ref, keeping letters of every script.
func slug(name string) string {
	const longest = 48 // four bytes each still fit a file name
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark, unicode.So) || r == '_' {
			return r
		}
		return '-'
	}, name))
	if s := strings.Trim(string(runes[:min(len(runes), longest)]), "-"); s != "" {
		return s
	}
	return "task"
}

func (r *Repo) freeBranch(ctx context.Context, name string) (string, error) {
	users, err := r.userRefs(ctx)
	if err != nil {
		return "", err
	}
	// Refs are files: case may not count, and a branch can't also be a directory.
	var taken []string
	for ref := range users.values {
		if branch, ok := strings.CutPrefix(ref, heads); ok {
			taken = append(taken, strings.ToLower(branch))
		}
	}
	stem := "sluice/" + slug(name)
	if slices.Contains(taken, "sluice") {
		stem = "sluice-" + slug(name)
	}
	for branch, n := stem, 2; ; branch, n = fmt.Sprintf("%s-%d", stem, n), n+1 {
		lower := strings.ToLower(branch)
		clashes := func(other string) bool { return other == lower || strings.HasPrefix(other, lower+"/") }
		if !slices.ContainsFunc(taken, clashes) && !exists(filepath.Join(r.CommonDir, heads, branch+".lock")) {
			return branch, nil
		}
	}
}

// deleteBranch deletes a branch of ours, unless it has moved or is checked out.
func (r *Repo) deleteBranch(ctx context.Context, branch string, tip OID) error {
	if tip == "" {
		return nil
	}
	if dir, err := r.holder(ctx, branch); err != nil || dir != "" {
		return err
	}
	return r.setRef(ctx, heads+branch, "", tip)
}

// holder returns the checkout that has branch checked out, or "".
func (r *Repo) holder(ctx context.Context, branch string) (string, error) {
	r.layout.Lock()
	defer r.layout.Unlock()
	list, err := r.git.checkouts(ctx)
	for i, c := range list {
		if c.ref != heads+branch {
			continue
		}
		// Git lists a separate git directory in place of its checkout.
		if i == 0 && sameFile(linkedGitDir(r.Root), r.CommonDir) {
			c.dir = r.Root
		} else if c.dir == r.CommonDir {
			return "", fault.Refuse(`%s is checked out in the main checkout, which git can't find from here. Run Sluice there, `+
				`after "sluice down".`, branch)
		}
		if exists(filepath.Join(c.dir, ".git")) {
			return c.dir, nil
		}
	}
	return "", err
}
