package e2e

import (
	"os"
	"syscall"
	"testing"

	"sluice/testkit/rig"
)

func TestSparesAreGivenUpWhenTheDiskFills(t *testing.T) {
	t.Parallel()
	disk := t.TempDir()
	if err := syscall.Mount("none", disk, "tmpfs", 0, "size=4g"); err != nil {
		t.Skipf("can't mount a disk: %v", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	r := rig.New(t)
	if err := os.Symlink(disk, r.State); err != nil {
		t.Fatal(err)
	}
	r.Program("npm", "mkdir node_modules; echo 1 >node_modules/pad")
	shell(t, r, `put .gitignore node_modules/; put package.json '{}'; put package-lock.json '{}'; put sluice.toml 'setup = "npm ci"'`)
	r.Commit("Add the project")
	runTask(t, r, "first", "true")
	awaitSpare(t, r) // on another file system than the repository
	if kept := spares(r).Spares; kept.Worktrees != 1 || kept.Installs != 1 {
		t.Fatalf("doctor counts %+v", kept)
	}
	if err := syscall.Mount("none", disk, "", syscall.MS_REMOUNT, "size=100m"); err != nil {
		t.Fatal(err)
	}
	r.Eventually("the spares to be given up", func() bool { return spares(r).Spares == keptForReuse{}.Spares })
	runTask(t, r, "second", "test -e node_modules/pad")
	if kept := spares(r).Spares; kept.Installs != 0 {
		t.Errorf("on a full disk, doctor counts %+v", kept)
	}
}
