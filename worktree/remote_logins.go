package worktree

import (
	"context"
	"strings"
)

// RemoteAddresses returns the address that each of the worktree's remotes is fetched
// from, and whether git has a helper that would supply a password.
func (t *Tree) RemoteAddresses(ctx context.Context) (addresses map[string]string, helper bool) {
	addresses = map[string]string{}
	listing, _ := t.git.output(ctx, "remote", "--verbose") // if git fails here, so will the fetch
	for line := range strings.Lines(listing) {
		name, rest, _ := strings.Cut(line, "\t")
		if address, _, fetched := strings.Cut(rest, " (fetch)"); fetched {
			addresses[name] = address
		}
	}
	helpers, _ := t.git.optional(ctx, "config", "--get-regexp", `^credential\..*helper$`, ".")
	return addresses, helpers != ""
}
