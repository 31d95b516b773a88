package worktree

import (
	"context"
	"path/filepath"
	"strings"
)

// A submodule in one of our worktrees is a linked worktree of the same
// submodule in the main checkout. That needs no network, and a commit made in
// it is at once known to the gate and to the person's own checkout.


// submodule is a gitlink in the index of one of our worktrees.
type submodule struct {
	path   string
	dir    string
	commit OID
	origin *Repo // nil if the main checkout hasn't populated it
}

func (r *Repo) submodules(ctx context.Context, dir string) ([]submodule, error) {
	if linkedGitDir(dir) == "" {
		return nil, nil
	}
	records, err := r.git.in(dir).records(ctx, "ls-files", "-z", "--stage")
	var found []submodule
	for _, record := range records {
		if !strings.HasPrefix(record, GitlinkMode) {
			continue
		}
		entry, path, _ := strings.Cut(record, "\t")
		sub := submodule{path: path, dir: filepath.Join(dir, path), commit: OID(strings.Fields(entry)[1])}
		if source := filepath.Join(r.Root, path); exists(filepath.Join(source, ".git")) {
			origin, err := Open(ctx, source)
			if err != nil {
				return nil, err
			}
			sub.origin = origin.WithEnv(r.git.base)
		}
		found = append(found, sub)
	}
	return found, err
}

func (s submodule) populated() bool { return exists(filepath.Join(s.dir, ".git")) }

func (s submodule) ours() bool { return s.origin != nil && s.origin.entryFor(s.dir) != "" }

// fillSubmodules checks out the recorded commit of each submodule that the main checkout has.
func (r *Repo) fillSubmodules(ctx context.Context, dir string) error {
	if !exists(filepath.Join(dir, ".gitmodules")) {
		return nil
	}
	subs, err := r.submodules(ctx, dir)
	for _, sub := range subs {
		if sub.origin == nil || !exists(sub.dir) { // left out by the person, or by a sparse checkout
			continue
		}
		git := sub.origin.git
		if git.run(ctx, "cat-file", "-e", string(sub.commit)) != nil {
			_ = git.run(ctx, "fetch", "--quiet") // if it is still missing, the checkout says so
		}
		if sub.populated() {
			err = git.in(sub.dir).run(ctx, "checkout", "--quiet", "--detach", string(sub.commit))
		} else {
			r.layout.Lock()
			err = git.run(ctx, "worktree", "add", "--quiet", "--force", "--detach", "--", sub.dir, string(sub.commit))
			r.layout.Unlock()
		}
		if err == nil {
			err = sub.origin.fillSubmodules(ctx, sub.dir)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// keepSubmodules puts a ref on each submodule's commit, so that it outlives the
// worktree. It returns those that were cloned anew and hold unpushed commits.
func (r *Repo) keepSubmodules(ctx context.Context, dir string) ([]string, error) {
	subs, err := r.submodules(ctx, dir)
	var own []string
	for _, sub := range subs {
		if !sub.populated() {
			continue
		}
		git := r.git.in(sub.dir)
		unpushed, err := git.line(ctx, "rev-list", "-1", "HEAD", "--branches", "--not", "--remotes", "--tags")
		if err != nil {
			return nil, err
		}
		if !sub.ours() {
			if unpushed != "" {
				own = append(own, sub.path)
			}
			continue
		}
		head, err := git.line(ctx, "rev-parse", "HEAD")
		if err == nil && unpushed != "" {
			err = git.run(ctx, "update-ref", "refs/sluice/commits/"+head, head)
		}
		if err != nil {
			return nil, err
		}
		deeper, err := sub.origin.keepSubmodules(ctx, sub.dir)
		if err != nil {
			return nil, err
		}
		for _, path := range deeper {
			own = append(own, sub.path+"/"+path)
		}
	}
	return own, err
}

func (r *Repo) removeSubmodules(ctx context.Context, dir string) error {
	subs, _ := r.submodules(ctx, dir) // a half-made worktree has no index to ask
	for _, sub := range subs {
		if sub.ours() {
			if err := sub.origin.unregister(ctx, sub.dir); err != nil {
				return err
			}
		}
	}
	return nil
}

// relinkSubmodules follows the repository to its new place.
func (r *Repo) relinkSubmodules(ctx context.Context, dir string) error {
	subs, err := r.submodules(ctx, dir)
	for _, sub := range subs {
		if !sub.populated() || !sub.ours() {
			continue
		}
		if err := link(sub.dir, sub.origin.entryFor(sub.dir)); err != nil {
			return err
		}
		if err := sub.origin.relinkSubmodules(ctx, sub.dir); err != nil {
			return err
		}
	}
	return err
}
