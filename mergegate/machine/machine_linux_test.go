package machine

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestAListenerIsFoundWithItsProcess(t *testing.T) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	port := server.Addr().(*net.TCPAddr).Port
	for name, list := range map[string][]Listener{"Listeners": Listeners(), "readListeners": readListeners()} {
		at := slices.IndexFunc(list, func(l Listener) bool { return l.Port == port })
		if at < 0 || !SocketsOf([]int{os.Getpid()})[list[at].ID] || SocketsOf([]int{os.Getppid()})[list[at].ID] {
			t.Errorf("%s: port %d is not this process's in %v", name, port, list)
		}
	}
	if !IsEphemeral(port) || IsEphemeral(80) {
		t.Errorf("%d should be ephemeral, and 80 not", port)
	}
}

func TestAvailableMemoryIsTheTightestLimit(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no limit": {map[string]string{"proc/self/cgroup": "0::/a\n", "sys/fs/cgroup/a/memory.max": "max\n"}, 8 << 10},
		"a parent's limit": {map[string]string{
			"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/memory.max": "1000\n", "sys/fs/cgroup/a/memory.current": "900\n",
			"sys/fs/cgroup/a/memory.stat": "anon 600\ninactive_file 300\n",
		}, 400},
		"version 1, in a container": {map[string]string{
			"proc/self/cgroup": "4:memory:/docker/1\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "900\n",
		}, 100},
	} {
		root := t.TempDir()
		c.files["proc/meminfo"] = "MemTotal: 16 kB\nMemAvailable: 8 kB\n"
		for file, text := range c.files {
			_ = os.MkdirAll(filepath.Dir(filepath.Join(root, file)), 0o700)
			if err := os.WriteFile(filepath.Join(root, file), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got := availableMemory(root); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func BenchmarkListeners(b *testing.B) {
	for b.Loop() {
		Listeners()
	}
}
