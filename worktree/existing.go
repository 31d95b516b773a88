package worktree

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/plain"
)

// Existing is what the repository knows of a branch that the user named. Remote is empty if there is no remote.
type Existing struct {
	RemoteBranch
	Local, Fetched OID // its tip here, and on the remote at the last fetch; either may be empty
}

// CheckBranchName refuses what git would not take as a branch's name.
func (r *Repo) CheckBranchName(ctx context.Context, name string) error {
	if strings.HasPrefix(name, "-") || name == "HEAD" || strings.ContainsRune(name, 0) || r.git.run(ctx, "check-ref-format", heads+name) != nil {
		return fault.Misuse("%.80q can't be a branch's name", name)
	}
	return nil
}

// FindBranch looks a branch up, by its own name or as REMOTE/NAME. Where several remotes have it, or none, preferred counts.
func (r *Repo) FindBranch(ctx context.Context, name, preferred string) (Existing, error) {
	if err := r.CheckBranchName(ctx, name); err != nil {
		return Existing{}, err
	}
	users, err := r.userRefs(ctx)
	if err != nil {
		return Existing{}, err
	}
	listed, err := r.git.output(ctx, "remote")
	if err != nil {
		return Existing{}, err
	}
	names, local := strings.Fields(listed), users.values[heads+name]
	on := func(remote, branch string) Existing {
		b := BranchOn(remote, branch)
		return Existing{RemoteBranch: b, Local: local, Fetched: users.values[b.Ref]}
	}
	// A branch that was made from origin/main tracks it, and is not meant to be pushed there.
	if up := users.upstreams[name]; up.Branch == name {
		return Existing{RemoteBranch: up, Local: local, Fetched: users.values[up.Ref]}, nil
	}
	for _, remote := range names {
		if branch, ok := strings.CutPrefix(name, remote+"/"); ok && local == "" {
			return on(remote, branch), r.CheckBranchName(ctx, branch)
		}
	}
	order := slices.DeleteFunc(slices.Concat([]string{preferred, "origin"}, names), func(name string) bool { return !slices.Contains(names, name) })
	if len(order) == 0 {
		return Existing{RemoteBranch: RemoteBranch{Branch: name}, Local: local}, nil
	}
	has := slices.IndexFunc(order, func(remote string) bool { return on(remote, name).Fetched != "" })
	return on(order[max(has, 0)], name), nil
}

// Newest returns whichever of a branch's two tips holds the other. It refuses if each has commits of its own,
// or if the local one has commits that a forced push took off the remote's.
func (r *Repo) Newest(ctx context.Context, b Existing) (OID, error) {
	if b.Local == "" || b.Fetched == "" {
		return b.Local + b.Fetched, nil
	}
	if has, err := r.Contains(ctx, b.Fetched, b.Local); has || err != nil {
		return b.Fetched, err
	}
	if has, err := r.Contains(ctx, b.Local, b.Fetched); err != nil {
		return "", err
	} else if has {
		return b.Local, r.checkForkKept(ctx, Upstream{RemoteBranch: b.RemoteBranch, Local: b.Local, Tip: b.Fetched})
	}
	return "", fault.Refuse(`%s and %s each have commits that the other lacks. Bring them together with "git pull" on %[1]s, `+
		`or name %[2]s to leave your own commits out`, plain.Line(b.Branch), plain.Line(b.Name()))
}

// Track makes a local branch for a fetched one, as git switch would.
func (r *Repo) Track(ctx context.Context, b Existing) error {
	if err := r.setRef(ctx, heads+b.Branch, b.Fetched, ""); err != nil {
		return err
	}
	if err := r.git.run(ctx, "config", "branch."+b.Branch+".remote", b.Remote); err != nil {
		return err
	}
	return r.git.run(ctx, "config", "branch."+b.Branch+".merge", heads+b.Branch)
}

// DefaultBranch names the branch that a remote's HEAD is on, or else main or master, or "".
func (r *Repo) DefaultBranch(ctx context.Context, remote string) string {
	users, err := r.userRefs(ctx)
	if err != nil {
		return ""
	}
	if target, ok := users.aliases[remotes+remote+"/HEAD"]; ok {
		return strings.TrimPrefix(target, remotes+remote+"/")
	}
	for _, name := range []string{"main", "master"} {
		if users.values[heads+name] != "" {
			return name
		}
	}
	return ""
}

// PathsAhead lists the paths that head has changed since it left a base and that base's upstream.
func (r *Repo) PathsAhead(ctx context.Context, head OID, base string) ([]string, error) {
	up, err := r.Upstream(ctx, base)
	if err != nil {
		return nil, err
	}
	forks, err := r.mergeBases(ctx, head, up.Local, up.Tip)
	if err != nil {
		return nil, err
	}
	if len(forks) == 0 {
		return nil, fault.Refuse(`the branch shares no history with %s. Name another base, or in a shallow clone run "git fetch --unshallow"`,
			plain.Line(base))
	}
	return r.ChangedPaths(ctx, forks[0], head)
}

// BranchWords returns a task's name and the user's as they can stand in a branch's name.
func (r *Repo) BranchWords(ctx context.Context, task string) (taskWord, userWord string) {
	email, _ := r.git.optional(ctx, "config", "--get", "user.email")
	user, _, _ := strings.Cut(email, "@")
	if _, login, private := strings.Cut(user, "+"); private && strings.Contains(email, "noreply") {
		user = login
	}
	return slug(task), slug(cmp.Or(user, "sluice"))
}

// UnusedBranchName returns name, or the first like it that no local or fetched branch has and that is not among taken.
func (r *Repo) UnusedBranchName(ctx context.Context, name string, taken []string) (string, error) {
	if err := r.CheckBranchName(ctx, name); err != nil {
		return "", err
	}
	users, err := r.userRefs(ctx)
	if err != nil {
		return "", err
	}
	for ref := range maps.Keys(users.values) {
		if branch, ok := strings.CutPrefix(ref, heads); ok {
			taken = append(taken, branch)
		} else if fetched, ok := strings.CutPrefix(ref, remotes); ok {
			_, branch, _ := strings.Cut(fetched, "/")
			taken = append(taken, branch)
		}
	}
	for free, n := name, 2; ; free, n = fmt.Sprintf("%s-%d", name, n), n+1 {
		if !slices.ContainsFunc(taken, func(other string) bool { return strings.EqualFold(other, free) || strings.HasPrefix(other, free+"/") }) {
			return free, nil
		}
	}
}
