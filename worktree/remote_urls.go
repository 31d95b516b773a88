package worktree

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// RemoteURLs is where a remote leads. Each list has the URL as git uses it and then as the user
// wrote it: an insteadOf rule may lead from a short name to a forge, or from a forge to a mirror.
type RemoteURLs struct {
	Name        string
	Fetch, Push []string
	Tracked     bool   // the branch pulls from it
	Resolved    string // what gh or glab noted as the default repository: "base" for this one, or its path
}

// RemoteURLs lists the remotes, as seen from a branch.
func (r *Repo) RemoteURLs(ctx context.Context, branch string) ([]RemoteURLs, error) {
	listing, err := r.git.output(ctx, "remote", "--verbose")
	if err != nil {
		return nil, err
	}
	entries, err := r.git.output(ctx, "config", "-z", "--get-regexp", `^(remote|branch)\.`)
	if err != nil && !isExit1(err) {
		return nil, err
	}
	config := map[string]string{}
	for _, entry := range slices.Backward(strings.Split(entries, "\x00")) { // of several URLs, the first counts
		key, value, _ := strings.Cut(entry, "\n")
		config[key] = value
	}
	var remotes []RemoteURLs
	for line := range strings.Lines(listing) {
		name, rest, _ := strings.Cut(line, "\t")
		key := "remote." + name + "."
		if len(remotes) == 0 || remotes[len(remotes)-1].Name != name {
			remotes = append(remotes, RemoteURLs{
				Name: name, Tracked: config["branch."+branch+".remote"] == name,
				Resolved: cmp.Or(config[key+"gh-resolved"], config[key+"glab-resolved-base"], config[key+"glab-resolved"]),
			})
		}
		remote := &remotes[len(remotes)-1]
		if url, _, ok := strings.Cut(rest, " (fetch)"); ok {
			remote.Fetch = []string{url, config[key+"url"]}
		} else if url, _, ok := strings.Cut(rest, " (push)"); ok && remote.Push == nil {
			remote.Push = []string{url, cmp.Or(config[key+"pushurl"], config[key+"url"])}
		}
	}
	return remotes, nil
}
