package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// restriction lists names that only some code of the binary may use.
type restriction struct {
	names   []string          // as IMPORT_PATH.NAME, or goStatement
	allowed map[string]string // from a package's directory, or a file, to the reason
	instead string
}

const goStatement = "a go statement"

var goroutines = restriction{
	names:   []string{goStatement, "sync.WaitGroup", "time.AfterFunc", "context.AfterFunc", "golang.org/x/sync/errgroup.Group"},
	allowed: map[string]string{"safe": "it catches their panics"},
	instead: "package safe: a panic that nobody catches ends every agent",
}

var processes = restriction{
	names: []string{
		"os/exec.Command", "os/exec.CommandContext", "os/exec.Cmd", "os.StartProcess",
		"syscall.Exec", "syscall.ForkExec", "syscall.StartProcess", "golang.org/x/sys/unix.Exec",
	},
	allowed: map[string]string{
		"session/holder":              "it is the launcher",
		"sandbox":                     "it starts the launcher's and git's commands under a policy",
		"worktree/git.go":             "it is the git runner",
		"worktree/busy_darwin.go":     "macOS has no /proc, so it asks lsof and ps",
		"supervisor/api/client.go":    "it starts the supervisor, which must outlive the client",
		"ui/widget/external.go":       "the user's editor and shell take over the user's terminal",
		"session/agent/shell_call.go": "it becomes the shell that an agent asked for, under that agent's holder",
		"cli/demo/demo.go":            "it runs git and sluice as the user would",
		"cli/demo/actor.go":           "the scripted agent is under a holder already",
	},
	instead: "holder.Launcher, which ends the whole process tree and applies the sandbox",
}

// uses returns where a file uses the restricted names. A pointer type creates nothing, so it doesn't count.
func (r restriction) uses(t *testing.T, name string, source []byte) (found []string) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	imports := map[string]string{}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		if spec.Name != nil {
			imports[spec.Name.Name] = imported
		} else {
			imports[path.Base(imported)] = imported
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		var used string
		switch node := node.(type) {
		case *ast.StarExpr:
			_, pointerType := node.X.(*ast.SelectorExpr)
			return !pointerType
		case *ast.GoStmt:
			used = goStatement
		case *ast.SelectorExpr:
			if pkg, ok := node.X.(*ast.Ident); ok {
				used = imports[pkg.Name] + "." + node.Sel.Name
			}
		}
		if slices.Contains(r.names, used) {
			found = append(found, positions.Position(node.Pos()).String()+": "+used)
		}
		return true
	})
	return found
}

// enforce reads the binary's files for every operating system.
func (r restriction) enforce(t *testing.T) {
	unused := maps.Clone(r.allowed)
	for dir := range allowedImports {
		files, _ := fs.Glob(os.DirFS("."), path.Join(dir, "*.go"))
		for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			source, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			for _, use := range r.uses(t, name, source) {
				delete(unused, dir)
				delete(unused, name)
				if r.allowed[dir] == "" && r.allowed[name] == "" {
					t.Errorf("%s. Use %s", use, r.instead)
				}
			}
		}
	}
	for name := range unused {
		t.Errorf("%s no longer needs its exception", name)
	}
}

func TestOnlyPackageSafeStartsGoroutines(t *testing.T) { goroutines.enforce(t) }

func TestOnlyTheLauncherAndGitStartProcesses(t *testing.T) { processes.enforce(t) }

func TestRestrictedNamesAreFoundUnderAnyImportName(t *testing.T) {
	source := []byte(`package p
import (run "os/exec"; "sync"; "time")
var group sync.WaitGroup
func f(given *run.Cmd) { go f(&run.Cmd{}); _ = time.AfterFunc; run.Command("x"); run.LookPath("x") }`)
	if found := goroutines.uses(t, "p.go", source); len(found) != 3 {
		t.Errorf("got %q", found)
	}
	if found := processes.uses(t, "p.go", source); len(found) != 2 {
		t.Errorf("got %q", found)
	}
}
