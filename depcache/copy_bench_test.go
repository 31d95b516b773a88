package depcache_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"sluice/depcache"
	. "sluice/testkit/gitrepo"
)

// BenchmarkCopyOfAnInstall gives a worktree 9,000 files, 180 MB in all, with no spare copy at hand. Point
// TMPDIR at btrfs or XFS for reflinks. The disk's figure is right only while nothing else writes to it.
func BenchmarkCopyOfAnInstall(b *testing.B) {
	top := Must(filepath.EvalSymlinks(b.TempDir()))(b)
	write := func(file, text string) {
		Equal(b, "making a directory", os.MkdirAll(filepath.Dir(file), 0o700), nil)
		Equal(b, "writing", os.WriteFile(file, []byte(text), 0o600), nil)
	}
	worktrees := 0
	setUp := func() {
		worktrees++
		dir := fmt.Sprint(top, "/worktrees/", worktrees)
		write(dir+"/package-lock.json", "{}")
		passed, err := depcache.In(top).SetUp(b.Context(), depcache.Setup{Command: "npm ci", Dir: dir, Say: func(string) {}, Run: func(string) int {
			for i := range 9000 {
				size := 4000
				if i%100 == 0 { // binaries and bundles are most of the bytes
					size = 1_600_000
				}
				write(fmt.Sprintf("%s/node_modules/package%d/file%d.js", dir, i/30, i), strings.Repeat("x", size))
			}
			return worktrees - 1 // only the first may install
		}})
		Equal(b, "error", err, nil)
		Equal(b, "passed", passed, true)
	}
	free := func() float64 {
		var disk syscall.Statfs_t
		syscall.Sync()
		Equal(b, "reading the disk", syscall.Statfs(top, &disk), nil)
		return float64(disk.Bfree) * float64(disk.Bsize) / 1e6
	}
	setUp()
	before := free()
	for b.Loop() {
		setUp()
	}
	b.ReportMetric((before-free())/float64(b.N), "MB-of-disk/op")
}
