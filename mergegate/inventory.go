package mergegate

import (
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// inventory holds a sorted stamp for each entry under a path. Any write to a
// file changes its stamp.
type inventory []uint64

func stampOf(path string) (uint64, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return 0, err
	}
	hash := fnv.New64a()
	fmt.Fprint(hash, path, stat.Mode)
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		fmt.Fprint(hash, " ", stat.Ino, stat.Size, stat.Mtim)
		// A file that is linked from a package store gets a new ctime with each install elsewhere.
		if stat.Nlink == 1 {
			fmt.Fprint(hash, stat.Ctim)
		}
	}
	return hash.Sum64(), nil
}

// takeInventory calls visit with each path on the way.
func takeInventory(root string, visit func(path string)) (stamps inventory, err error) {
	err = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		visit(path)
		stamp, err := stampOf(path)
		stamps = append(stamps, stamp)
		return err
	})
	slices.Sort(stamps)
	return stamps, err
}

// restore deletes whatever is new or changed under root, and reports whether
// what is left is all that the inventory had.
func (stamps inventory) restore(root string) bool {
	found := 0
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		stamp, err := stampOf(path)
		if _, known := slices.BinarySearch(stamps, stamp); known || err != nil {
			found++
			return err
		}
		if err := os.RemoveAll(path); err != nil || !entry.IsDir() {
			return err
		}
		return fs.SkipDir
	})
	return err == nil && found == len(stamps)
}

// pruneCargoTarget deletes all from a target directory but the compiled crates
// that are named. It reports whether the directory may stay.
func pruneCargoTarget(target string, crates []string) bool {
	if info, err := os.Lstat(target); err != nil || !info.IsDir() || len(crates) == 0 {
		return false
	}
	return filepath.WalkDir(target, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == target {
			return err
		}
		parts := strings.Split(path[len(target)+1:], "/")
		var keep bool
		switch name := entry.Name(); len(parts) {
		case 1:
			keep = entry.IsDir() && (name == "debug" || name == "release") || name == "CACHEDIR.TAG"
		case 2:
			keep = entry.IsDir() && (name == "deps" || name == "build" || name == ".fingerprint")
		default:
			crate := strings.ReplaceAll(name[:max(0, strings.LastIndex(name, "-"))], "-", "_")
			keep = slices.Contains(crates, crate) || slices.Contains(crates, strings.TrimPrefix(crate, "lib"))
		}
		if !keep {
			err = os.RemoveAll(path)
		}
		if err == nil && entry.IsDir() && (!keep || len(parts) > 2) {
			return fs.SkipDir
		}
		return err
	}) == nil
}
