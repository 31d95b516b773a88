package worktree

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
)

// Stash is one entry of a task's stash.
type Stash struct {
	Commit  OID    `json:"commit"`
	Message string `json:"message"`
}

// readSideWork fills in the branches, tags and stashes that the agent has made.
func (t *Tree) readSideWork(ctx context.Context, s *Snapshot) {
	t.recordMu.Lock()
	loose, all := t.ownRefs()
	copied := parseRefs(readLine(t.file(copiedRefsName)))
	t.recordMu.Unlock()
	maps.Copy(all, loose)
	s.BranchTip = all[heads+t.Branch]
	for name, value := range all {
		tag := strings.HasPrefix(name, "refs/tags/")
		if value == copied[name] || name == heads+t.Branch || !tag && !strings.HasPrefix(name, heads) {
			continue
		}
		if s.Refs == nil {
			s.Refs = map[string]OID{}
		}
		s.Refs[name] = value
	}
	t.peelTags(ctx, s)
	s.Stashes = parseStashes(readLine(t.file("logs/refs/stash")))
}

// parseStashes reads the stash's reflog, oldest first.
func parseStashes(log string) (stashes []Stash) {
	for line := range strings.Lines(log) {
		entry, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if fields := strings.Fields(entry); len(fields) > 1 {
			stashes = append(stashes, Stash{Commit: OID(fields[1]), Message: message})
		}
	}
	return stashes
}

// listStashes is parseStashes for a repository whose refs may not be files.
func listStashes(ctx context.Context, git runner) (stashes []Stash) {
	// This fails if there is no stash.
	out, _ := git.output(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "refs/stash", "--")
	for line := range strings.Lines(out) {
		commit, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		stashes = append(stashes, Stash{OID(commit), message})
	}
	slices.Reverse(stashes)
	return stashes
}

// sideCommits lists the commits of a snapshot that its HEAD may not lead to.
func (s Snapshot) sideCommits() []OID {
	commits := []OID{s.BranchTip, s.Merging, s.Synced}
	for _, name := range slices.Sorted(maps.Keys(s.Refs)) {
		commits = append(commits, s.Refs[name])
	}
	for _, stash := range s.Stashes {
		commits = append(commits, stash.Commit)
	}
	return slices.DeleteFunc(append(commits, s.Inherited...), func(commit OID) bool { return commit == "" || commit == s.Head })
}

// restoreRefs gives a new git directory the HEAD, branches, tags and stashes of s.
func (t *Tree) restoreRefs(ctx context.Context, s Snapshot) error {
	files := map[string]string{"HEAD": "ref: " + heads + t.Branch + "\n", heads + t.Branch: string(s.Head) + "\n"}
	for name, value := range s.Refs {
		if name != heads+t.Branch {
			files[name] = string(value) + "\n"
		}
	}
	tags, err := t.repo.keptTagObjects(ctx, s)
	if err != nil {
		return err
	}
	for name, object := range tags {
		files[name] = string(object) + "\n"
	}
	if s.Switched && s.On != heads+t.Branch {
		files[heads+t.Branch], files["HEAD"] = string(cmp.Or(s.BranchTip, s.Head))+"\n", string(s.Head)+"\n"
		if s.On != "" {
			files["HEAD"], files[s.On] = "ref: "+s.On+"\n", string(s.Head)+"\n"
		}
	}
	if err := writeFiles(t.GitDir, files); err != nil {
		return err
	}
	return t.storeStashes(ctx, s.Stashes)
}

func (t *Tree) storeStashes(ctx context.Context, stashes []Stash) error {
	for _, stash := range stashes {
		if err := storeStash(ctx, t.git.in(t.GitDir), stash); err != nil {
			return err
		}
	}
	return nil
}

func storeStash(ctx context.Context, git runner, stash Stash) error {
	return git.asSluice().run(ctx, "update-ref", "--create-reflog", "-m", cmp.Or(stash.Message, "stash"), "refs/stash", string(stash.Commit))
}
