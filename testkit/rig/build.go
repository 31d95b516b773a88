package rig

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// tools is all that a test finds on PATH until it asks for more with Link.
const tools = `git sh bash env cat cp mv rm ln ls mkdir rmdir mkfifo mktemp touch chmod echo printf
	test [ true false sleep seq yes head tail tr cut sort uniq wc tee cmp diff od dd grep sed awk find xargs
	basename dirname readlink pwd date id uname stty tty nohup setsid kill ps expr gzip tar`

// shared is the directory that holds the binary and the tools for a whole test run.
var shared string

// Main runs a package's tests. Call it from TestMain.
func Main(m *testing.M) {
	var err error
	if shared, err = os.MkdirTemp("", "sluice-bin"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(shared)
	// These tests mostly wait for other processes. A -parallel flag still wins.
	if err := flag.Set("test.parallel", fmt.Sprint(max(4, runtime.GOMAXPROCS(0)))); err != nil {
		panic(err)
	}
	m.Run()
}

// Binary returns the path of the sluice binary: the one that
// SLUICE_TEST_BINARY names, or else one built from this checkout.
func Binary(tb testing.TB) string {
	tb.Helper()
	if err := install(); err != nil {
		tb.Fatal(err)
	}
	return filepath.Join(shared, "sluice")
}

// Race reports whether the tests, and so the binary, have the race detector.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

var install = sync.OnceValue(func() error {
	if shared == "" {
		return errors.New("call rig.Main from TestMain")
	}
	// Tests that act as another user must be able to run the binary.
	if err := os.Chmod(shared, 0o755); err != nil {
		return err
	}
	for tool := range strings.FieldsSeq(tools) {
		if path, err := exec.LookPath(tool); err == nil {
			if err := os.Symlink(path, filepath.Join(shared, tool)); err != nil {
				return err
			}
		}
	}
	binary := filepath.Join(shared, "sluice")
	if given := os.Getenv("SLUICE_TEST_BINARY"); given != "" {
		return os.Symlink(given, binary)
	}
	args := []string{"build", "-o", binary}
	if Race() {
		args = append(args, "-race")
	}
	if out, err := exec.Command("go", append(args, "sluice")...).CombinedOutput(); err != nil {
		return fmt.Errorf("building sluice: %w\n%s", err, out)
	}
	return nil
})
