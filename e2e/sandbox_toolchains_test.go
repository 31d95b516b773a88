package e2e

import (
	"archive/zip"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"sluice/testkit/rig"
)

// buildsCold has an agent, and then the gate, fetch a dependency and build with it, in a home that has
// no cache yet. The dependency comes from a directory, by the same path through the cache as a download.
func buildsCold(t *testing.T, r *rig.Rig, build, cached string) {
	t.Helper()
	r.CloseSandbox()
	r.Unsetenv("TMPDIR")
	r.Write("build.sh", "set -e\n"+build+"\n")
	r.Write("sluice.toml", "[[check]]\nname = 'build'\nrun = 'sh build.sh'\n")
	r.Commit("Add the project")
	if shell(t, r, "ls -d "+cached+" 2>&- || true") != "" {
		t.Fatalf("%s is there before any build", cached)
	}
	runTask(t, r, "job", `if touch ~/stray; then exit 1; fi; sh build.sh; put new new`)
	shell(t, r, "ls -d "+cached)
	r.Must("merge", "job", "--yes")
}

func TestSandboxedGoBuildsFromColdCaches(t *testing.T) {
	r := toolchainRig(t, "go")
	r.Unsetenv("GOCACHE")
	r.Setenv("CGO_ENABLED", "0")
	r.Setenv("GOPROXY", "file://"+r.Root+"/proxy")
	r.Setenv("GOFLAGS", "-mod=mod")
	r.Setenv("GONOSUMDB", "*")
	r.Write(r.Root+"/proxy/example.test/one/@v/v1.0.0.zip", zipped(t, map[string]string{
		"example.test/one@v1.0.0/go.mod": "module example.test/one\n", "example.test/one@v1.0.0/one.go": "package one\nconst One = 1\n",
	}))
	// Nothing here imports the standard library, which would take long to compile.
	shell(t, r, `put ../proxy/example.test/one/@v/v1.0.0.mod 'module example.test/one'
put ../proxy/example.test/one/@v/v1.0.0.info '{"Version": "v1.0.0"}'
put .gitignore go.sum; put go.mod 'module app' '' 'go 1.22' '' 'require example.test/one v1.0.0'
put app.go 'package app' 'import "example.test/one"' 'const Two = one.One + 1'`)
	buildsCold(t, r, "go build ./...", "~/go/pkg/mod/example.test/one@v1.0.0 ~/.cache/go-build/00")
}

func TestSandboxedNodeInstallsFromColdCaches(t *testing.T) {
	for tool, cached := range map[string]string{"npm": "~/.npm/_cacache", "pnpm": "~/.local/share/pnpm/store/*"} {
		t.Run(tool, func(t *testing.T) {
			r := nodeRig(t, tool)
			shell(t, r, `put .gitignore node_modules/ package-lock.json pnpm-lock.yaml
swap package.json '"scripts"' '"dependencies": {"pad": "file:vendor/pad.tgz"}, "scripts"'`)
			buildsCold(t, r, tool+` install; node -e "require('pad')"; `+tool+" test", cached)
		})
	}
}

func TestSandboxedUvBuildsFromColdCaches(t *testing.T) {
	r := toolchainRig(t, "uv")
	r.Link(hostOutput(t, "python3", "-c", "import sys; print(sys.executable)"))
	r.Setenv("UV_OFFLINE", "1")
	r.Write("vendor/one-1.0-py3-none-any.whl", zipped(t, map[string]string{
		"one.py": "ONE = 1\n", "one-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: one\nVersion: 1.0\n",
		"one-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", "one-1.0.dist-info/RECORD": "",
	}))
	shell(t, r, `put .gitignore .venv/ uv.lock dist/ __pycache__/; put src/app/__init__.py 'from one import ONE'
put pyproject.toml '[project]' 'name = "app"' 'version = "1.0"' 'dependencies = ["one"]' \
	'[tool.uv.sources]' 'one = { path = "vendor/one-1.0-py3-none-any.whl" }' \
	'[build-system]' 'requires = ["uv_build"]' 'build-backend = "uv_build"'`)
	buildsCold(t, r, `uv sync; uv run python -c "import app"; uv build --wheel`, "~/.cache/uv/archive*")
}

func TestSandboxedCargoBuildsFromColdCaches(t *testing.T) {
	r := toolchainRig(t, "cc", "as", "ld")
	tools := filepath.Join(hostOutput(t, "rustc", "--print", "sysroot"), "bin")
	r.Link(tools+"/cargo", tools+"/rustc")
	shell(t, r, `git init -q ../one; (cd ../one; put src/lib.rs 'pub const ONE: u8 = 1;'
put Cargo.toml '[package]' 'name = "one"' 'version = "1.0.0"' 'edition = "2021"'; git add .; git commit -qm Start)
put .gitignore target/ Cargo.lock; put src/main.rs 'fn main() { assert_eq!(one::ONE, 1) }'
put Cargo.toml '[package]' 'name = "app"' 'version = "1.0.0"' 'edition = "2021"' \
	'[dependencies]' "one = { git = 'file://$(dirname "$PWD")/one' }"`)
	buildsCold(t, r, `said=$(cargo run 2>&1) || { echo "$said"; exit 1; }; if echo "$said" | grep -A9 warning; then exit 1; fi`, "~/.cargo/git/db/one-*")
}

func zipped(t *testing.T, files map[string]string) string {
	t.Helper()
	var data strings.Builder
	archive := zip.NewWriter(&data)
	for name, text := range files {
		file, err := archive.Create(name)
		if err == nil {
			_, err = io.WriteString(file, text)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return data.String()
}
