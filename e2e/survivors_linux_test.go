package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"sluice/supervisor/fleet"
)

// rootSource is a setuid program that its caller can't signal. It prints its process id, and only waits.
const rootSource = `package main

import "syscall"

func main() {
	if syscall.Setresuid(0, 0, 0) == nil {
		println(syscall.Getpid())
		for left := (syscall.Timespec{Sec: 300}); syscall.Nanosleep(&left, &left) != nil; {
		}
	}
}
`

func TestAStopFailsForAsLongAsAProcessSurvives(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can make a setuid program")
	}
	t.Parallel()
	c := newTaskFixture(t)
	c.plan("[sandbox]\nenabled = false\n")
	c.Write("../root.go", rootSource)
	c.DropRoot()
	program := filepath.Join(c.Bin, "as-root")
	if out, err := exec.Command("go", "build", "-o", program, c.Path("../root.go")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if err := os.Chmod(program, 0o755|os.ModeSetuid); err != nil {
		t.Fatal(err)
	}
	start := func(task string) (pid string, end func()) {
		c.Must("new", task, "--yes", "--owns", task+"/", "--", "sh", "-c", `setsid as-root 2>"$HOME/$0"; echo ended`, task)
		file := filepath.Join(c.Home, task)
		c.Eventually("the program to start", func() bool { return c.Exists(file) && strings.HasSuffix(c.Read(file), "\n") })
		pid = strings.TrimSpace(c.Read(file))
		id, err := strconv.Atoi(pid)
		if err != nil {
			t.Skip("setuid has no effect here")
		}
		process, _ := os.FindProcess(id) // it can't fail on Linux
		end = func() {
			_ = process.Signal(syscall.SIGKILL)
			c.Eventually("the program to end", func() bool { return c.Processes()[id] == "" })
		}
		t.Cleanup(end)
		return pid, end
	}
	api, endAPI := start("api")
	web, endWeb := start("web")
	fails := func(words string, args ...string) {
		t.Helper()
		c.says(strings.Join(args, " "), c.Run(args...).String(), "exit 3", words, "!Stopped")
	}

	d := c.Terminal(160, 30)
	d.WaitFor("api", "web")
	d.Press("x")
	d.WaitFor("api is not fully stopped")
	d.Close()
	c.Wait("api", fleet.Stopped)
	fails("api is not fully stopped: 1 of its processes", "stop", "api")
	fails(api, "stop", "api", "--json")
	fails(web, "stop", "--all", "--yes")
	endAPI()
	c.says("a stop once it has ended", c.Must("stop", "api"), "Stopped api")
	job, endJob := start("job")
	c.says("a discard", c.Run("discard", "job", "--yes").String(), "job is not fully stopped", job)
	fails(job, "down")
	endJob()
	fails(web, "down", "--json") // there is no supervisor by now
	endWeb()
	job, endJob = start("next")
	c.KillSupervisor()
	fails(job, "down")
	endJob()
	c.says("the last down", c.Must("down"), "Nothing was running")
}
