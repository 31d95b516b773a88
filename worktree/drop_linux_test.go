package worktree_test

import (
	"path/filepath"
	"syscall"
	"testing"

	. "sluice/testkit/gitrepo"
	"sluice/worktree"
)

func TestAFileThatThereIsNoRoomToCopyCanBeDropped(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	disk := filepath.Join(r.Top, "disk")
	r.In(r.Top, "mkdir disk")
	if err := syscall.Mount("none", disk, "tmpfs", 0, "size=3m"); err != nil {
		t.Skipf("can't mount a small disk: %v", err)
	}
	t.Cleanup(func() { Equal(t, "unmounting", syscall.Unmount(disk, syscall.MNT_DETACH), nil) })
	r.UseStorage(filepath.Join(disk, "storage"))
	tree := Must(r.Add(t.Context(), worktree.Spec{Dir: filepath.Join(disk, "t"), Base: "main"}, r.Base()))(t)
	r.In(tree.Dir, "put own o; head -c 2000000 /dev/urandom >large")
	_, err := tree.Snapshot(t.Context())
	Refused(t, err, "no room")
	Must(tree.Drop(t.Context(), r.Base(), "", "large"))(t)
	Equal(t, "would land", wouldLand(t, r, tree, ""), "own")
	Equal(t, "kept", r.In(disk, "cat storage/kept/t/dropped-*/large | wc -c"), "2000000")
}
