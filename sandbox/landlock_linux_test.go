package sandbox

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestMain(m *testing.M) {
	var err error
	switch append(os.Args, "")[1] {
	case "confine":
		var c Confinement
		_ = json.Unmarshal([]byte(os.Args[2]), &c)
		var env []string
		if env, err = c.Enter(os.Environ()); err == nil {
			err = syscall.Exec(os.Args[3], os.Args[3:], env)
		}
	case "dial":
		_, err = net.Dial("unix", os.Args[2])
	default:
		m.Run()
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func needs(t *testing.T, what string, has bool) {
	if !has {
		t.Skipf("this kernel's sandbox lacks %s", what)
	}
}

// run reports whether a command succeeds under a policy.
func (m machine) run(p *Policy, env []string, argv ...string) bool {
	m.Helper()
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	m.check(err)
	defer null.Close()
	pid, err := p.ForkExec(argv[0], argv, &syscall.ProcAttr{
		Dir: m.root, Env: append(env, "PATH=/usr/bin:/bin", "GORACE=atexit_sleep_ms=0"), Files: []uintptr{null.Fd(), null.Fd(), null.Fd()},
	}, func() func() { return nil })
	m.check(err)
	var status syscall.WaitStatus
	_, err = syscall.Wait4(pid, &status, 0, nil)
	m.check(err)
	return status.ExitStatus() == 0
}

func TestTheKernelRefusesWritesOutside(t *testing.T) {
	needs(t, "Landlock", Probe().Usable)
	m := newMachine(t, "in/sub/ out/file out/dir/ single")
	p := &Policy{Write: m.list("@/in @/single")}
	for script, want := range map[string]bool{
		"echo >in/a && mv in/a in/sub && ln in/sub/a in/b && mkfifo in/f && ln -s b in/c && rm in/b": true,
		"echo new >single && echo >/dev/null && cat out/file":                                        true,
		"echo >out/file": false, "echo >>out/file": false, "echo >out/new": false, "rm out/file": false, "rmdir out/dir": false,
		"mv out/file in": false, "ln out/file in/hard": false, "ln -s ../out/file in/soft && echo >in/soft": false, "rm single": false,
	} {
		if got := m.run(p, nil, "/bin/sh", "-c", script); got != want {
			t.Errorf("%s: succeeded = %v", script, got)
		}
	}
	if text, _ := os.ReadFile(m.at("@/out/file")); string(text) != "old" {
		t.Errorf("the file outside holds %q", text)
	}
	m.check(os.WriteFile(m.at("@/out/new"), nil, 0o644)) // the caller is still outside
}

func TestSignalsStayInside(t *testing.T) {
	needs(t, "the signal scope", Probe().Signals)
	m, outsider := newMachine(t, ""), exec.Command("cat")
	input, err := outsider.StdinPipe()
	m.check(err)
	m.check(outsider.Start())
	for script, want := range map[string]bool{
		fmt.Sprint("kill ", outsider.Process.Pid): false, "kill -0 $PPID": false, "sleep 60 & kill $!": true,
	} {
		if got := m.run(&Policy{}, nil, "/bin/sh", "-c", script); got != want {
			t.Errorf("%s: succeeded = %v", script, got)
		}
	}
	input.Close()
	m.check(outsider.Wait())
}

func (m machine) confined(c Confinement, env string, argv ...string) bool {
	m.Helper()
	self, err := os.Executable()
	m.check(err)
	c.Writable = m.list("@/home/tree")
	layer, _ := json.Marshal(c)
	return m.run(&Policy{Write: c.Writable}, m.list("HOME=@/home "+env), slices.Concat([]string{self, "confine", string(layer)}, argv)...)
}

func TestAConfinedCommandGetsNoCredentials(t *testing.T) {
	needs(t, "Landlock", Probe().Usable)
	m := newMachine(t, "home/tree/sub/ home/.ssh/id home/.config/gh/hosts.yml home/.config/git/config home/.kube/config home/.kube/test "+
		"home/.gitconfig dotfiles/key cloud.json")
	m.check(os.Symlink(m.at("@/dotfiles/key"), m.at("@/home/.ssh/linked")))
	const env = "GH_TOKEN=a SSH_AUTH_SOCK=a TEST_TOKEN=a GIT_CONFIG_KEY_0=a.b KUBECONFIG=@/home/.kube/test " +
		"GOOGLE_APPLICATION_CREDENTIALS=@/cloud.json AWS_CONFIG_FILE=/dev/null GNUPGHOME=@/home"
	for script, want := range map[string]bool{
		"cat ~/.gitconfig ~/.config/git/config $KUBECONFIG /dev/null": true, "cd ~/tree && echo >a && ln a sub/b && cat sub/b": true,
		`test "$GH_TOKEN$SSH_AUTH_SOCK/$TEST_TOKEN$GIT_CONFIG_KEY_0" = /aa.b`: true,
		"cat ~/.ssh/id": false, "cat ~/.ssh/linked": false, "cat ~/.config/gh/hosts.yml": false, "cat ~/.kube/config": false,
		"cat cloud.json": false, "echo >~/.gitconfig": false,
	} {
		if got := m.confined(Confinement{Keep: []string{"TEST_TOKEN", "KUBECONFIG"}}, env, "/bin/sh", "-c", script); got != want {
			t.Errorf("%s: succeeded = %v", script, got)
		}
	}
}

func TestAConfinedCommandReachesOnlySluicesSocket(t *testing.T) {
	needs(t, "the socket right", Probe().Sockets)
	m := newMachine(t, "home/tree/")
	t.Chdir(m.root) // a socket's path is short
	self, err := os.Executable()
	m.check(err)
	abstract := fmt.Sprint("@sluice-test-", os.Getpid())
	for _, socket := range []string{"sluice", "given", "other", abstract} {
		listener, err := net.Listen("unix", socket)
		m.check(err)
		c := Confinement{Sockets: m.list("@/sluice"), Keep: []string{"DOCKER_HOST"}}
		if got := m.confined(c, "DOCKER_HOST=unix://@/given", self, "dial", socket); got == (socket == "other" || strings.HasPrefix(socket, "@")) {
			t.Errorf("%s: reached = %v", socket, got)
		}
		if !m.run(&Policy{}, nil, self, "dial", socket) {
			t.Errorf("%s can't be reached without the second layer", socket)
		}
		listener.Close()
	}
}

func TestStartFollowsADirectoryThatIsMadeAgain(t *testing.T) {
	needs(t, "Landlock", Probe().Usable)
	m := newMachine(t, "out/")
	p := &Policy{Write: m.list("@/in")}
	for range 3 {
		m.check(os.Mkdir(m.at("@/in"), 0o755))
		for path, want := range map[string]bool{"@/in/x": true, "@/out/x": false} {
			cmd := exec.Command("touch", m.at(path))
			m.check(p.Start(cmd))
			if err := cmd.Wait(); (err == nil) != want {
				t.Errorf("%s: got %v", path, err)
			}
		}
		m.check(os.RemoveAll(m.at("@/in")))
	}
}
