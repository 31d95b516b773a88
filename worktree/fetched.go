package worktree

import (
	"cmp"
	"context"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"sluice/plain"
)

// An agent's own fetch moves no ref of the user's, and a fetch by URL moves no ref at all. FETCH_HEAD and the
// reflogs say what it brought, and from where.

// fetch is a commit that the agent has fetched from what may be the base's upstream.
type fetch struct {
	revision string
	source   string // a remote or a URL; empty unless the branch is known to have the upstream's name
	byHash   bool   // it was merged by its hash, so it may not have been fetched at all
}

// fetchedTips lists the agent's latest fetches: those that are known to be of the upstream, and those that may be.
// byHash is what it has merged by hash. headLog is HEAD's reflog.
func (t *Tree) fetchedTips(ctx context.Context, rec *record, up RemoteBranch, headLog []reflogEntry) (sure, unsure, byHash []string) {
	if up.Ref == "" {
		return nil, nil, nil
	}
	same := map[string]bool{up.Remote: true, "": false}
	for _, fetches := range [][]fetch{t.trackedFetches(up), t.lastFetches(up.Branch), pulls(headLog, up.Branch)} {
		for _, f := range fetches {
			if slices.Contains(rec.Tips, OID(f.revision)) || slices.Contains(rec.Inherited, OID(f.revision)) {
				continue
			}
			if _, known := same[f.source]; !known {
				same[f.source] = t.leadsTo(ctx, f.source, up.Remote)
			}
			switch {
			case same[f.source]:
				sure = append(sure, f.revision)
			case f.byHash:
				byHash = append(byHash, f.revision)
			default:
				unsure = append(unsure, f.revision)
			}
		}
	}
	return sure, unsure, byHash
}

func latest[T any](list []T) []T { return list[max(0, len(list)-tipsKept):] }

// trackedFetches reads the reflog of the upstream's ref, and of every other remote's branch of that name.
func (t *Tree) trackedFetches(up RemoteBranch) (all []fetch) {
	branches := []RemoteBranch{up}
	dirs, _ := filepath.Glob(globEscape(t.file("logs/"+remotes)) + "/*")
	for _, dir := range dirs {
		if other := BranchOn(filepath.Base(dir), up.Branch); other.Ref != up.Ref {
			branches = append(branches, other)
		}
	}
	for _, branch := range branches {
		for _, e := range latest(slices.DeleteFunc(t.reflog(branch.Ref), func(e reflogEntry) bool { return !e.isFetch() })) {
			all = append(all, fetch{revision: string(e.to), source: branch.Remote})
		}
	}
	return all
}

const fetchHeadLimit = 16 << 20

// lastFetches reads FETCH_HEAD.
func (t *Tree) lastFetches(branch string) (all []fetch) {
	text, _ := plain.ReadFile(t.file("FETCH_HEAD"), fetchHeadLimit, 0)
	for line := range strings.Lines(string(text)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), "\t", 3)
		if len(fields) < 3 || !isHash(fields[0]) {
			continue
		}
		if source, named := strings.CutPrefix(fields[2], "branch '"+branch+"' of "); named {
			all = append(all, fetch{revision: fields[0], source: source})
		} else if !strings.Contains(fields[2], "' of ") { // the remote's HEAD
			all = append(all, fetch{revision: fields[0]})
		}
	}
	return latest(all)
}

// pulls finds in HEAD's reflog what a later fetch has put out of FETCH_HEAD.
func pulls(headLog []reflogEntry, branch string) (all []fetch) {
	for _, e := range headLog {
		args := slices.DeleteFunc(strings.Fields(e.action), func(arg string) bool { return arg[0] == '-' || arg[0] == '(' })
		switch revision := e.brought(); {
		case revision == "":
		case e.command() == "pull" && len(args) == 3 && strings.TrimPrefix(args[2], heads) == branch:
			all = append(all, fetch{revision: revision, source: args[1]})
		case e.command() == "pull" && len(args) == 2, strings.HasSuffix(e.detail, " FETCH_HEAD"),
			e.command() == "merge" && len(args) == 2 && (args[1] == "FETCH_HEAD" || isHash(args[1])):
			all = append(all, fetch{revision: revision, byHash: e.command() == "merge" && len(args) == 2 && isHash(args[1])})
		}
	}
	return latest(all)
}

// leadsTo reports whether a remote or a URL of the agent's is the repository that a remote of the user's is.
func (t *Tree) leadsTo(ctx context.Context, source, remote string) bool {
	agents, _ := t.git.line(ctx, "ls-remote", "--get-url", "--", source) // this asks no server
	users, _ := t.repo.git.line(ctx, "ls-remote", "--get-url", "--", remote)
	return users != "" && repositoryAt(cmp.Or(agents, source), t.Dir) == repositoryAt(users, t.repo.Root)
}

// repositoryAt spells a URL without its scheme, user, port and ".git". A relative path starts from dir.
func repositoryAt(address, dir string) string {
	host, path := "", address
	if parsed, err := url.Parse(address); err == nil && strings.Contains(address, "://") {
		host, path = parsed.Hostname(), parsed.Path
	} else if before, after, found := strings.Cut(address, ":"); found && !strings.Contains(before, "/") {
		host, path = before[strings.LastIndex(before, "@")+1:], after
	}
	if host == "" {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		path = realPath(path)
	}
	return strings.ToLower(host) + ":" + strings.Trim(strings.TrimSuffix(strings.TrimRight(path, "/"), ".git"), "/")
}
