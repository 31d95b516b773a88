package mergegate

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sluice/sandbox"
	"sluice/session/holder"
)

// Runs meet in a file when one uses what another has changed since it began on its tree. Only the gate's own
// commands are watched, so what agents and the user write never counts, and neither does a name that only one run has.

// toolFiles matches, below a temporary directory, what tools keep there by content or for each run under a lock of their own.
var toolFiles = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(pytest-of-|node-compile-cache|v8-compile-cache|jest_|tsx-\d|metro-cache|hsperfdata_|\.dotnet/|NuGetScratch|golangci-lint\.lock|uv-[0-9a-f]+\.lock)`)
})

// cacheEntries matches the same below the caches' home: any name with a digest in it, and the bookkeeping of such caches.
var cacheEntries = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[0-9a-f]{32}|^(golangci-lint|staticcheck|gopls|node|node-gyp|pypoetry|black|sccache|zig|bazel|fontconfig|ms-playwright)(/|$)`)
})

// sharedPlaces tells the files in which runs can meet from those in which they can't. With the zero value none is watched.
type sharedPlaces struct {
	watched   bool
	probes    bool // whether a name is there can depend only on other runs; a first run shows its locks by them
	except    []string
	temporary []string
	cacheHome string
}

// watchesFiles spares a command the cost where nothing depends on it.
func (b *checkWorktree) watchesFiles(j job) bool {
	return !j.isolated && b.gate.blindTo(j) == "" && b.removed&interrupted == 0
}

func (b *checkWorktree) sharedPlaces(j job, env []string) sharedPlaces {
	p := sharedPlaces{watched: true, probes: !b.alone && !j.exclusive || b.expected.habit == unknownHabit || b.gate.provisional.exists()}
	p.temporary, p.cacheHome = sandbox.CommonDirs(env)
	p.except = slices.DeleteFunc(sandbox.KeyedCaches(env), p.isCommon)
	for _, dir := range []string{b.scratch.Dir, b.scratch.GitDir(), b.tempDir(), b.poetryDir(), filepath.Join(b.dir, "python")} {
		resolved, _ := filepath.EvalSymlinks(dir)
		p.except = append(p.except, cmp.Or(resolved, dir))
	}
	return p
}

func (s site) watch(policy *sandbox.Policy, speculative bool) holder.Watch {
	if !s.files.watched || policy == nil {
		return holder.Watch{Sockets: !s.unwatched}
	}
	return holder.Watch{
		Sockets: true, Files: policy.Write, Except: s.files.except, Probes: s.files.probes, Tentative: speculative, Record: s.record,
	}
}

func (p sharedPlaces) isCommon(dir string) bool {
	return dir == p.cacheHome || slices.Contains(p.temporary, dir)
}

func (p sharedPlaces) belongsToTool(path string) bool {
	matchesBelow := func(dir string, pattern *regexp.Regexp) bool {
		rest, below := strings.CutPrefix(path, dir+"/")
		return below && pattern.MatchString(rest)
	}
	return strings.Contains(path, "/go/telemetry/") || strings.HasSuffix(path, "/.global-cache-journal") || // Cargo's
		matchesBelow(p.cacheHome, cacheEntries()) ||
		slices.ContainsFunc(p.temporary, func(dir string) bool { return matchesBelow(dir, toolFiles()) })
}

// fileUses is what some commands did, by path.
type fileUses map[string]holder.FileUse

func (e execution) files() fileUses {
	if e.tree == nil {
		return nil
	}
	files := e.tree.Files()
	maps.DeleteFunc(files, func(path string, _ holder.FileUse) bool { return e.site.files.belongsToTool(path) })
	return files
}

// leftFiles reports whether an execution that has ended left data outside its worktree, other than a log.
func (e execution) leftFiles() bool {
	for path, use := range e.files() {
		if use&(holder.Updates|holder.Replaces) != 0 && !isEmptyFile(path) {
			if _, err := os.Lstat(path); err == nil || !filepath.IsAbs(path) {
				return true
			}
		}
	}
	return false
}

func isEmptyFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() == 0
}

func (f fileUses) changesUnder(dir string) bool { return f.hasUnder(dir, holder.Changes|holder.Makes) }

func (f fileUses) hasUnder(dir string, uses holder.FileUse) bool {
	for path, use := range f {
		if use&uses != 0 && (path == dir || isBelow(path, dir)) {
			return true
		}
	}
	return false
}

// interleaving is the commands that a lease has run on its tree, and those that others have run since the first began.
type interleaving struct {
	own, others []execution
	unfinished  []execution // those of the others whose sequences have commands to come
}

func filesOf(executions []execution) fileUses {
	all := fileUses{}
	for _, e := range executions {
		for path, use := range e.files() {
			all[path] |= use
		}
	}
	return all
}

func (i interleaving) ownFiles() fileUses { return filesOf(i.own) }

// sharedFile returns a file in which the lease, with these files, may have met another, or "".
func (i interleaving) sharedFile(own fileUses) string {
	if len(own) == 0 {
		return ""
	}
	return own.meet(filesOf(i.others))
}

// meet returns the path in which the others' uses may have decided a result, or "". It prefers a
// directory to the files in it, whose names may change from run to run.
func (f fileUses) meet(others fileUses) string {
	var files, dirs []string
	for path, theirs := range others {
		if usesClash(path, f[path]&^(holder.Probes|holder.Makes), theirs) {
			files = append(files, path)
		}
		if parent := filepath.Dir(path); theirs&(holder.Changes|holder.Makes) != 0 && f[parent]&holder.Lists != 0 {
			dirs = append(dirs, parent)
		} else if dir := f.above(path, holder.Replaces|holder.Removes); theirs&(holder.Writes|holder.Makes) != 0 && dir != "" {
			dirs = append(dirs, dir)
		}
	}
	for path := range f {
		if dir := others.above(path, holder.Replaces); dir != "" {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(files)
	slices.Sort(dirs)
	return append(slices.Concat(dirs, files), "")[0]
}

// above returns a directory above path that had one of these uses, or "".
func (f fileUses) above(path string, uses holder.FileUse) string {
	for dir := filepath.Dir(path); len(dir) > 1; dir = filepath.Dir(dir) {
		if f[dir]&uses != 0 {
			return dir
		}
	}
	return ""
}

// usesClash reports whether what others did with a file may have reached a run. One that
// only wrote the file counts too, since it may then have run it.
func usesClash(path string, own, others holder.FileUse) bool {
	both := own | others
	switch {
	case own == 0 || others&holder.Changes == 0:
		return false
	case both&(holder.Replaces|holder.Removes) == 0 && isEmptyFile(path): // a lock
		return false
	case own&holder.Reads != 0:
		return true
	case both&holder.Writes == 0 || both&holder.Changes == holder.Appends:
		return false
	}
	return both&holder.Removes != 0 || !strings.HasSuffix(path, ".log")
}
