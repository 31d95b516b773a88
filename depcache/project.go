package depcache

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const modules = "node_modules"

// project lists a worktree's files, tracked or not, and its node_modules directories
// without their content. It comes from the disk, because that is what an install reads.
type project map[string]fs.FileMode

func listProject(dir string) (project, error) {
	files := project{}
	return files, filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == dir {
			return err
		}
		closed := entry.Name() == ".git" || entry.Name() == modules
		if entry.Name() != ".git" && (closed || !entry.IsDir()) {
			files[file[len(dir)+1:]] = entry.Type()
		}
		if closed && entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}

// stamp tells one writing of a file from another.
type stamp struct {
	Inode             uint64
	Size              int64
	Modified, Changed int64
}

func stampOf(stat *unix.Stat_t) stamp {
	return stamp{stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}
}

// stampAt is zero for a file that is missing.
func stampAt(file string) stamp {
	var stat unix.Stat_t
	if unix.Lstat(file, &stat) != nil {
		return stamp{}
	}
	return stampOf(&stat)
}

func (p project) stamps(dir string) map[string]stamp {
	stamps := make(map[string]stamp, len(p))
	for file := range p {
		stamps[file] = stampAt(filepath.Join(dir, file))
	}
	return stamps
}

// unchanged passes over the sorted files in except. An install may write a lock file again as it was.
func (p project) unchanged(dir string, stamps map[string]stamp, except []string) bool {
	for file := range p {
		if _, skipped := slices.BinarySearch(except, file); !skipped && stampAt(filepath.Join(dir, file)) != stamps[file] {
			return false
		}
	}
	return true
}

// madeSince returns what an install has added. It is plain if that is only packages, and husky's hooks.
func (p project) madeSince(before project, husky bool) (made contents, plain bool) {
	plain = true
	for file, kind := range p {
		_, old := before[file]
		switch {
		case old:
		case kind.IsDir() && path.Base(file) == modules:
			made.Roots = append(made.Roots, file)
		case husky && strings.HasPrefix(file, ".husky/_/"):
			made.Husky = true
		default:
			plain = false
		}
	}
	slices.Sort(made.Roots)
	return made, plain && len(made.Roots) > 0
}
