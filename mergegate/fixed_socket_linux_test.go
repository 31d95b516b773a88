package mergegate_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"sluice/mergegate"
	"sluice/sandbox"
	. "sluice/testkit/gitrepo"
)

// socketDir has a path that is short enough for a socket.
func (y poolFixture) socketDir() string {
	dir := Must(os.MkdirTemp("/tmp", "sock (a)"))(y.t)
	y.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	y.sub.Env = append(y.sub.Env, sandbox.EnvWrite+"="+y.Top+":"+dir) // /tmp is closed if the repository is in it
	return dir
}

func TestNoCheckPassesOnTheUnixSocketOfAnother(t *testing.T) {
	t.Parallel()
	for name, written := range map[string]bool{"its path is in the command": true, "its path is computed": false} {
		t.Run(name, func(t *testing.T) {
			y := newPoolFixture(t)
			dir := y.socketDir()
			path := "'" + dir + "'/app.sock"
			if written {
				path = "'" + dir + "/app.sock'"
			}
			y.checks(`S=` + path + `; [ -e $TOP/asked ] && rm -f "$S"; SERVE_ON=$S '` + Must(os.Executable())(t) + `'`)
			good := y.begin("good", mergegate.Awaited)
			y.awaitFile("listening-good")
			bad := y.begin("bad", mergegate.Awaited)
			y.awaitShown(bad, mergegate.Waiting, "to run alone")
			y.top("touch asked")
			y.ends(mergegate.Fail, bad)
			y.ends(mergegate.Pass, good)
			if written {
				Equal(t, "remembered", fmt.Sprint(y.pool().Exclusive), "[{check0 it listens on the fixed socket "+dir+"/app.sock}]")
			}
		})
	}
}

func TestAUnixSocketOfItsOwnLeavesACheckBesideOthers(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"./app.sock", "$D/$$.sock", "$D/$SLUICE_PORT.sock"} {
		t.Run(path, func(t *testing.T) {
			y := newPoolFixture(t)
			y.checks(`echo $N >>$TOP/ran; D='` + y.socketDir() + `'; S=` + path + `
				SERVE_ON=$S '` + Must(os.Executable())(t) + `' && rm "$S"`)
			for _, round := range []string{"good1", "good2"} {
				y.top("rm -f asked")
				first, second := y.begin(round+"a", mergegate.Awaited), y.begin(round+"b", mergegate.Awaited)
				y.awaitFile("listening-" + round + "a")
				y.awaitFile("listening-" + round + "b")
				seen := time.Now().Add(300 * time.Millisecond)
				y.until("the gate to have seen both servers", func() bool { return time.Now().After(seen) })
				y.top("touch asked")
				y.ends(mergegate.Pass, first, second)
			}
			Equal(t, "runs", y.top("sort ran | xargs"), "good1a good1b good2a good2b")
			Equal(t, "remembered", len(y.pool().Exclusive), 0)
		})
	}
}
