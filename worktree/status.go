package worktree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// status is what git status says about a checkout.
type status struct {
	head     OID // empty on a branch with no commit
	branch   string
	staged   []string
	changed  []string // different from the index, or untracked
	deleted  []string
	unmerged []string
	nested   []string // untracked repositories, and submodules with uncommitted files
	ignored  []string
}

func readStatus(ctx context.Context, git runner, flags ...string) (status, error) {
	records, err := git.records(ctx, append([]string{"status", "--porcelain=v2", "-z", "--no-renames"}, flags...)...)
	if err != nil {
		return status{}, err
	}
	var s status
	for _, record := range records {
		switch kind, rest := record[0], record[2:]; kind {
		case '#':
			switch key, value, _ := strings.Cut(rest, " "); {
			case key == "branch.oid" && value != "(initial)":
				s.head = OID(value)
			case key == "branch.head":
				s.branch = value
			}
		case '!':
			s.ignored = append(s.ignored, rest)
		case '?':
			if dir, ok := strings.CutSuffix(rest, "/"); ok {
				s.nested = append(s.nested, dir)
			} else {
				s.changed = append(s.changed, rest)
			}
		case 'u':
			s.unmerged = append(s.unmerged, strings.SplitN(rest, " ", 10)[9])
		case '1':
			s.addTracked(strings.SplitN(rest, " ", 8))
		}
	}
	return s, nil
}

func (s *status) addTracked(fields []string) {
	inIndex, onDisk, submodule, path := fields[0][0], fields[0][1], fields[1], fields[7]
	if inIndex != '.' {
		s.staged = append(s.staged, path)
	}
	if strings.ContainsAny(submodule, "MU") {
		s.nested = append(s.nested, path)
	}
	switch onDisk {
	case '.':
	case 'D':
		s.deleted = append(s.deleted, path)
	default:
		s.changed = append(s.changed, path)
	}
}

// Fingerprint describes the main checkout's uncommitted files and the config
// that all worktrees share. An agent that writes there by absolute path is in
// no snapshot, so take one at launch and compare at the gate.
type Fingerprint map[string]string

// Fingerprint takes one now, with no lock.
func (r *Repo) Fingerprint(ctx context.Context) (Fingerprint, error) {
	s, err := readStatus(ctx, r.git, "--untracked-files=normal")
	if err != nil {
		return nil, err
	}
	now := Fingerprint{}
	for _, path := range slices.Concat(s.staged, s.changed, s.deleted, s.unmerged, s.nested) {
		now[path] = "gone"
		if info, err := os.Lstat(filepath.Join(r.Root, path)); err == nil {
			now[path] = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
		}
	}
	config, err := r.git.records(ctx, "config", "--local", "--list", "-z")
	// Git and git-lfs write these by themselves in the course of ordinary work.
	config = slices.DeleteFunc(config, func(entry string) bool {
		return strings.HasPrefix(entry, "branch.") || strings.HasPrefix(entry, "lfs.")
	})
	now[".git/config"] = fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(config, "\x00"))))
	return now, err
}

// Since lists the paths that have been written since before was taken. Who
// wrote them can't be known.
func (f Fingerprint) Since(before Fingerprint) []string {
	if before == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(path string) bool { return f[path] == before[path] })
}
