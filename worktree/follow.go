package worktree

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
)

// copiedRefsName is a file with each of the user's refs as it was last copied. A ref with another value is the agent's own.
const copiedRefsName = private + "refs"

// tipsKept is how many moves of the base and its upstream may come between an agent's merge of either and the next snapshot.
const tipsKept = 16

// followed is what the copies were last brought up to date with.
type followed struct {
	refs *refList
	head string
}

// Follow brings the task's copies of the user's objects, refs, hooks and ignore rules up
// to date. It leaves alone what the agent has changed or has checked out.
func (t *Tree) Follow(ctx context.Context) error {
	return t.updateRecord(func(rec *record) error {
		if rec.Files == nil {
			rec.Files = map[string]string{}
		}
		copyErr := copyUserFiles(t.repo.CommonDir, t.GitDir, rec.Files)
		users, err := t.repo.userRefs(ctx)
		if err == nil { // after the listing, so that it has the objects of every ref
			err = t.updateMirrors(ctx)
		}
		if err != nil {
			return err
		}
		now := followed{users, t.checkedOut()}
		if now == t.followed {
			return copyErr
		}
		t.removeOwnLock("packed-refs")
		// What the work takes from the upstream is not its own either, though the base may not have it yet.
		for _, tip := range []OID{users.values[heads+rec.Base], users.values[users.upstream(rec.Base).Ref]} {
			if tip != "" && !slices.Contains(rec.Tips, tip) {
				rec.Tips = append(rec.Tips[max(0, len(rec.Tips)-tipsKept+1):], tip)
			}
		}
		if err = t.copyRefs(ctx, users, now.head); err == nil {
			t.followed = now
		}
		return errors.Join(copyErr, err)
	})
}

// checkedOut names the branch that the agent is on, or is rebasing or bisecting.
func (t *Tree) checkedOut() string {
	if ref, ok := strings.CutPrefix(readLine(t.file("HEAD")), "ref: "); ok {
		return ref
	}
	return cmp.Or(readLine(t.file("rebase-merge/head-name")), readLine(t.file("rebase-apply/head-name")),
		heads+readLine(t.file("BISECT_START")))
}

// copyRefs writes the user's refs as the task's packed refs, in one step.
func (t *Tree) copyRefs(ctx context.Context, users *refList, checkedOut string) (err error) {
	copied := parseRefs(readLine(t.file(copiedRefsName)))
	wanted := maps.Clone(users.values)
	for name, target := range users.aliases {
		delete(wanted, name)
		if !t.has(name) {
			_ = writeFile(t.file(name), []byte("ref: "+target+"\n"), 0o644) // a branch of the agent's may be in the way
		}
	}
	delete(wanted, heads+t.Branch)
	var changed []string
	for _, list := range []refs{wanted, copied} {
		for name := range list {
			if wanted[name] != copied[name] && name != checkedOut {
				changed = append(changed, name)
			}
		}
	}
	if len(changed) == 0 {
		return nil
	}
	// A branch that the agent has only brought forward, as by a pull, may go on following.
	loose, packed := t.ownRefs()
	replaceable := refs{}
	for _, name := range changed {
		have := cmp.Or(loose[name], packed[name])
		if have == "" || have == copied[name] || have == wanted[name] || strings.HasPrefix(name, "refs/remotes/") ||
			wanted[name] != "" && t.git.run(ctx, "merge-base", "--is-ancestor", string(have), string(wanted[name])) == nil {
			replaceable[name] = have
		}
	}
	unlock, err := t.lockFile("packed-refs")
	if err != nil {
		return err
	}
	defer unlock()
	loose, packed = t.ownRefs()
	for name, had := range replaceable {
		switch {
		case cmp.Or(loose[name], packed[name]) != had:
			delete(replaceable, name)
		case wanted[name] == "":
			delete(packed, name)
			delete(copied, name)
		default:
			packed[name], copied[name] = wanted[name], wanted[name]
		}
	}
	if err := writeFile(t.file("packed-refs"), packed.format(), 0o644); err != nil {
		return err
	}
	for name, had := range replaceable {
		if loose[name] != "" {
			t.removeLooseRef(name, had)
		}
		if wanted[name] == "" {
			_ = os.Remove(t.file("logs/" + name))
		}
	}
	return writeFile(t.file(copiedRefsName), copied.format(), 0o644)
}

// removeLooseRef uncovers a packed ref, unless the agent is changing it just now.
func (t *Tree) removeLooseRef(name string, value OID) {
	if unlock, err := t.lockFile(name); err == nil {
		defer unlock()
		if OID(readLine(t.file(name))) == value {
			_ = os.Remove(t.file(name))
		}
	}
}
