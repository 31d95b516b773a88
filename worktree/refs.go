package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"sluice/fault"
	"sluice/plain"
)

// refs maps the full names of refs to their values.
type refs map[string]OID

// sharedRefs are the parts of the user's refs that tasks see. The stash is not among them.
var sharedRefs = []string{"refs/heads", "refs/tags", "refs/remotes", "refs/notes", "refs/replace"}

// refList is the user's refs at one moment. It is never changed.
type refList struct {
	values    refs
	aliases   map[string]string       // the symbolic refs, with their targets
	upstreams map[string]RemoteBranch // by local branch
}

type refCache struct {
	sync.Mutex
	stamp uint64
	list  *refList
}

// userRefs lists the user's refs. While they don't change, it starts no process and returns the same list.
func (r *Repo) userRefs(ctx context.Context) (*refList, error) {
	r.refs.Lock()
	defer r.refs.Unlock()
	now, newest := r.refsStamp()
	if r.refs.list != nil && now == r.refs.stamp {
		return r.refs.list, nil
	}
	if isTooRecent(newest) {
		now = 0
	}
	const format = "--format=%(objectname) %(refname) %(symref) %(upstream) %(upstream:remoteref) %(upstream:remotename)"
	out, err := r.git.output(ctx, append([]string{"for-each-ref", format}, sharedRefs...)...)
	if err != nil {
		return nil, err
	}
	list := &refList{values: parseRefs(out), aliases: map[string]string{}, upstreams: map[string]RemoteBranch{}}
	for line := range strings.Lines(out) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6)
		if fields[2] != "" {
			list.aliases[fields[1]] = fields[2]
		}
		// An upstream may also be a local branch, which is not fetched.
		if there, ok := strings.CutPrefix(fields[4], heads); ok && strings.HasPrefix(fields[3], remotes) {
			list.upstreams[strings.TrimPrefix(fields[1], heads)] = RemoteBranch{Remote: fields[5], Branch: there, Ref: fields[3]}
		}
	}
	if old := r.refs.list; old != nil && maps.Equal(old.values, list.values) && maps.Equal(old.aliases, list.aliases) &&
		maps.Equal(old.upstreams, list.upstreams) {
		list = old
	}
	r.refs.stamp, r.refs.list = now, list
	return list, nil
}

// isTooRecent reports whether a file could change again and keep this time, since file times are coarse.
func isTooRecent(changed time.Time) bool {
	return time.Since(changed) < 20*time.Millisecond || changed.Nanosecond() == 0 && time.Since(changed) < 2*time.Second
}

// refDirs lists the directories whose entries change with the user's refs.
func (r *Repo) refDirs() []string {
	var dirs []string
	for _, top := range append([]string{"reftable"}, sharedRefs...) {
		_ = filepath.WalkDir(filepath.Join(r.CommonDir, top), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				dirs = append(dirs, path)
			}
			return nil
		})
	}
	return dirs
}

// refsStamp changes with the user's refs and their upstreams, since git replaces a file to change it.
func (r *Repo) refsStamp() (sum uint64, newest time.Time) {
	paths := append(r.refDirs(), filepath.Join(r.CommonDir, "packed-refs"), filepath.Join(r.CommonDir, "config"))
	sum = stamp("", paths...)
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil && info.ModTime().After(newest) {
			newest = info.ModTime()
		}
	}
	return sum, newest
}

// parseRefs reads lines of a hash and a name, as packed-refs has them.
func parseRefs(text string) refs {
	found := refs{}
	for line := range strings.Lines(text) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), " "); len(fields) > 1 && fields[0] != "#" {
			found[fields[1]] = OID(fields[0])
		}
	}
	return found
}

func (list refs) format() []byte {
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(list)) {
		text = fmt.Appendf(text, "%s %s\n", list[name], name)
	}
	return text
}

// ownRefs reads the refs of the task's git directory from its files. Git would
// refuse to list them once the user has pruned the commit of one.
func (t *Tree) ownRefs() (loose, packed refs) {
	loose = refs{}
	_ = fs.WalkDir(os.DirFS(t.GitDir), "refs", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.HasSuffix(name, ".lock") {
			return nil //nolint:nilerr // git is packing it, and it is read below
		}
		if value := readLine(t.file(name)); value != "" && !strings.HasPrefix(value, "ref:") {
			loose[name] = OID(value)
		}
		return nil
	})
	return loose, parseRefs(readLine(t.file("packed-refs")))
}

const lockText = "Sluice is changing this file"

// removeOwnLock removes a lock that a crash left. The caller holds the mutex under which it is taken.
func (t *Tree) removeOwnLock(name string) {
	if lock := t.file(name) + ".lock"; readLine(lock) == lockText {
		_ = os.Remove(lock)
	}
}

// lockFile takes git's lock on a file of the task's git directory. The lock has
// our name in it, so that one left by a crash is known.
func (t *Tree) lockFile(name string) (unlock func(), err error) {
	lock := t.file(name) + ".lock"
	unlock = func() { _ = os.Remove(lock) }
	file, err := os.OpenFile(lock, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	switch {
	case errors.Is(err, fs.ErrExist) && readLine(lock) == lockText:
		return unlock, nil
	case errors.Is(err, fs.ErrExist):
		return nil, fault.Refuse("%w: git has locked %s", ErrBusy, plain.Line(lock))
	case err != nil:
		return nil, err
	}
	_, err = file.WriteString(lockText)
	if err = errors.Join(err, file.Close()); err != nil {
		unlock()
	}
	return unlock, err
}
