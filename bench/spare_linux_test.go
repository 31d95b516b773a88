package bench

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"sluice/testkit/rig"
)

// secondTasks times three tasks after a first, turn about with a plain worktree in which install is run.
func secondTasks(b *testing.B, r *rig.Rig, install func(*rig.Rig), ready ...string) {
	path, lines, _ := fifo(b, r)
	start := func(n int) time.Duration {
		began, running := time.Now(), make(chan time.Time)
		go func() { running <- line(b, lines) }()
		startTask(r, n, "sh", "-c", `echo >"$0"; read -r _`, path)
		return (<-running).Sub(began)
	}
	settle := func() {
		for _, pattern := range ready {
			r.Eventually(pattern, func() bool {
				found, _ := filepath.Glob(filepath.Join(r.State, "*", pattern))
				return len(found) > 0
			})
		}
		syscall.Sync()
		time.Sleep(time.Second)
	}
	first := start(0)
	var ours, theirs []time.Duration
	for n := 1; n <= 3; n++ {
		settle()
		began, plain := time.Now(), filepath.Join(r.Root, fmt.Sprint("plain", n))
		r.Git("worktree", "add", "-q", plain)
		install(r.In(plain))
		theirs = append(theirs, time.Since(began))
		settle()
		ours = append(ours, start(n))
	}
	report(b, "×plain", milliseconds(ours)/milliseconds(theirs), 0.3, "median %.0f ms against %.0f ms; the first task took %d ms",
		milliseconds(ours), milliseconds(theirs), first.Milliseconds())
}

func BenchmarkSecondTask(b *testing.B) {
	secondTasks(b, largeRig(b, 20_000), func(*rig.Rig) {}, "spare")
}

func BenchmarkSecondTaskWithNpm(b *testing.B) {
	r := largeRig(b, 20_000)
	npm := npmProject(b, r)
	secondTasks(b, r, func(plain *rig.Rig) { npm(plain, "ci") }, "spare", "dependencies/*/ready")
}

// npmProject commits a lock file of 300 packages, with 30 files each, and a plan that installs them.
func npmProject(b *testing.B, r *rig.Rig) (npm func(in *rig.Rig, verb string)) {
	r.Link("node", "npm")
	r.Write(filepath.Join(r.Home, ".npmrc"), "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n")
	dependencies := map[string]string{}
	for i := range 300 {
		name := fmt.Sprint("package", i)
		tarball := "tarballs/" + name + ".tgz"
		r.Write(tarball, packed(b, name))
		dependencies[name] = "file:" + tarball
	}
	manifest, err := json.Marshal(struct {
		Name         string            `json:"name"`
		Dependencies map[string]string `json:"dependencies"`
	}{"app", dependencies})
	check(b, err)
	r.Write("package.json", string(manifest))
	r.Write(".gitignore", "node_modules/\n")
	r.Write("sluice.toml", "parallel = 60\nsetup = 'npm ci'\n")
	npm = func(in *rig.Rig, verb string) {
		if result := in.Exec("npm", verb); result.Exit != 0 {
			b.Fatal(result)
		}
	}
	npm(r, "install")
	r.Commit("Add dependencies")
	return npm
}

func packed(b *testing.B, name string) string {
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	archive := tar.NewWriter(zipped)
	add := func(path, text string) {
		check(b, archive.WriteHeader(&tar.Header{Name: "package/" + path, Mode: 0o644, Size: int64(len(text))}))
		_, err := archive.Write([]byte(text))
		check(b, err)
	}
	add("package.json", fmt.Sprintf(`{"name": %q, "version": "1.0.0"}`, name))
	for i := range 29 {
		add(fmt.Sprintf("lib%d/file%d.js", i/10, i), strings.Repeat("// "+name+logLine(i), 2+i*4))
	}
	check(b, archive.Close())
	check(b, zipped.Close())
	return data.String()
}
