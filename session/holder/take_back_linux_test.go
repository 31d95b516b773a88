package holder

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// A limit on the size of files stands for the full disk. It covers a whole process, so the test starts one.
func TestALogIsLeftAsItIsIfThereIsNoRoomToRestoreIt(t *testing.T) {
	if path := os.Getenv("FULL_LOG"); path != "" {
		now, _ := stampOf(path)
		lines := Lines{Path: path, Inode: now.Inode, Replaced: []byte(strings.Repeat("old\n", 8)), Spans: []Span{{}}}
		if unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 16, Max: 16}) != nil || TakeBack(path, []Lines{lines}) == nil {
			os.Exit(1)
		}
		unix.Exit(0)
	}
	path := filepath.Join(t.TempDir(), "app.log")
	if err := os.WriteFile(path, []byte("mine\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = []string{"FULL_LOG=" + path}
	if out, err := child.CombinedOutput(); err != nil {
		t.Fatalf("want TakeBack to fail, got %v: %s", err, out)
	}
	if data, _ := os.ReadFile(path); string(data) != "mine\n" {
		t.Errorf("the log holds %q", data)
	}
}
