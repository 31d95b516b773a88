package depcache

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path/filepath"
	"runtime"
	"slices"
)

// missesBinary reports whether a package under dir lacks the optional dependency that holds its binary for this
// machine. npm passes over one that it could not download, and a copy would repeat that failure in every worktree.
func missesBinary(dir string) bool {
	var lock struct {
		Packages map[string]struct {
			OS, CPU              []string
			OptionalDependencies map[string]string
		}
	}
	var text bytes.Buffer
	readInto(&text, filepath.Join(dir, "package-lock.json"))
	_ = json.Unmarshal(text.Bytes(), &lock) // what can't be read names no package
	cpu := cmp.Or(map[string]string{"amd64": "x64", "386": "ia32"}[runtime.GOARCH], runtime.GOARCH)
	for parent, entry := range lock.Packages {
		var binaries []string // there may be one for each C library
		for name := range entry.OptionalDependencies {
			for _, place := range []string{filepath.Join(parent, modules, name), filepath.Join(modules, name)} {
				if p := lock.Packages[place]; slices.Contains(p.OS, runtime.GOOS) && slices.Contains(p.CPU, cpu) {
					binaries = append(binaries, filepath.Join(dir, place))
				}
			}
		}
		if len(binaries) > 0 && exists(filepath.Join(dir, parent)) && !slices.ContainsFunc(binaries, exists) {
			return true
		}
	}
	return false
}
