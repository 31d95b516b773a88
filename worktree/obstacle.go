package worktree

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// obstacle returns a file of the user's that the move would overwrite. Git
// itself would overwrite an ignored one without a word.
func (m *mover) obstacle(state status) string {
	edited, leaving := map[string]bool{}, map[string]bool{}
	for _, paths := range [][]string{state.staged, state.changed, state.deleted} {
		for _, path := range paths {
			edited[path] = true
		}
	}
	renamed := map[string]string{}
	for _, c := range m.changes {
		leaving[c.Path] = c.NewMode == ""
		if leaving[c.Path] {
			renamed[strings.ToLower(c.Path)] = c.Path
		}
	}
	for _, c := range m.changes {
		if edited[c.Path] {
			return c.Path
		}
		if c.OldMode != "" {
			continue
		}
		// On a disk that ignores case, a file that changes only its case meets itself.
		if old := renamed[strings.ToLower(c.Path)]; old != "" && sameFile(filepath.Join(m.dir, old), filepath.Join(m.dir, c.Path)) {
			continue
		}
		if path := occupant(m.dir, c, leaving); path != "" {
			return path
		}
	}
	return ""
}

// occupant returns a file that stays and stands where a new path must go: in
// place of one of its directories, in its own place, or below it.
func occupant(dir string, c Change, leaving map[string]bool) (found string) {
	for i, char := range c.Path {
		if char != '/' {
			continue
		}
		parent := c.Path[:i]
		if info, err := os.Lstat(filepath.Join(dir, parent)); err != nil || leaving[parent] {
			return ""
		} else if !info.IsDir() {
			return parent
		}
	}
	_ = filepath.WalkDir(filepath.Join(dir, c.Path), func(file string, entry fs.DirEntry, _ error) error {
		path := strings.TrimPrefix(file, dir+"/")
		switch {
		case entry == nil, entry.IsDir() && c.NewMode == GitlinkMode:
			return fs.SkipAll
		case !entry.IsDir() && !leaving[path]:
			found = path
			return fs.SkipAll
		}
		return nil
	})
	return found
}
