package rig

import (
	"strings"
	"testing"
)

func TestMain(m *testing.M) { Main(m) }

func TestNothingOfTheHostGetsIn(t *testing.T) {
	t.Setenv("HOST_SECRET", "1")
	r := New(t)
	if got := r.Exec("sh", "-c", `echo "$HOST_SECRET$(command -v go)"`).Stdout; got != "\n" {
		t.Errorf("the rig sees %q", got)
	}
}

func TestTerminalShowsWhatTheProgramPrints(t *testing.T) {
	r := New(t)
	term := r.Attach(r.Command("sh", "-c", `read name; echo "hello $name in $(stty size)"; read _; exit 4`), 40, 10)
	term.Resize(50, 12)
	term.Press("a", "b", "enter")
	if x, y := term.Find("ab in 12 50"); x != 6 || y != 1 {
		t.Errorf("found at %d,%d", x, y)
	}
	running := r.Processes()
	if !strings.Contains(running[term.Process().Pid], "read name") {
		t.Errorf("processes: %v", running)
	}
	term.Press("enter")
	if exit := term.Exit(); exit != 4 {
		t.Errorf("exit %d", exit)
	}
}
