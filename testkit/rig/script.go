package rig

import (
	"encoding/json"
	"errors"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Scripts runs each testscript file in dir on a rig of its own. A script starts
// in $WORK/repo, whose first commit holds the archive's files under repo/.
// Beside testscript's own commands it has:
//
//	[!] sluice ARG...               run sluice
//	[!] git ARG...                  run git
//	exits N PROGRAM ARG...          run a program that must end with status N
//	eventually REGEXP PROGRAM ARG...  run a program until its stdout matches
//	[!] field PATH VALUE            check the JSON on stdout, as in: field touched.0.verdict owned
//	remember NAME [PATH]            set $NAME to stdout, or to a field of it
//	link PROGRAM...                 put programs of the host on PATH
//
// In a PATH, "len" is an array's length and KEY=VALUE picks one of its objects,
// as in steps.name=checks.status.
//
// A program that panics or dies of a signal fails the script, also after "!".
// The commands shown without [!] refuse it.
func Scripts(t *testing.T, dir string) { testscript.Run(t, scriptParams(dir)) }

func scriptParams(dir string) testscript.Params {
	return testscript.Params{
		Dir:                dir,
		RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			r := setUp(env.T().(testing.TB), env.WorkDir)
			env.Defer(r.close)
			env.Values[rigKey{}] = r
			env.Vars, env.Cd = append(r.Env(), "WORK="+r.Root), r.Dir
			return nil
		},
		Cmds: map[string]scriptCommand{
			"sluice": program("sluice"), "git": program("git"), "field": field,
			"exits": notNegated(exits), "eventually": notNegated(eventually), "remember": notNegated(remember), "link": notNegated(link),
		},
	}
}

type scriptCommand = func(ts *testscript.TestScript, negated bool, args []string)

func notNegated(run func(*testscript.TestScript, []string)) scriptCommand {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf(`this command does not take "!"`)
		}
		run(ts, args)
	}
}

// crashed matches what Go prints for a panic, a fatal error or a data race, and
// the error for a panic that was caught. The exit status can't tell: a panic's is 2, like bad usage.
var crashed = regexp.MustCompile(`(?m)^goroutine \d+ .*\[|^WARNING: DATA RACE|^sluice: .*internal error in `)

type rigKey struct{}

func rigOf(ts *testscript.TestScript) *Rig { return ts.Value(rigKey{}).(*Rig) }

func status(ts *testscript.TestScript, argv []string) int {
	rigOf(ts).In(ts.MkAbs(".")).note()
	err := ts.Exec(argv[0], argv[1:]...)
	if crashed.MatchString(ts.ReadFile("stderr")) {
		ts.Fatalf("%s crashed", argv[0])
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

func program(name string) scriptCommand {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if exit := status(ts, append([]string{name}, args...)); (exit != 0) != negated {
			ts.Fatalf("unexpected exit status %d", exit)
		}
	}
}

func exits(ts *testscript.TestScript, args []string) {
	if exit := status(ts, args[1:]); strconv.Itoa(exit) != args[0] {
		ts.Fatalf("exit status %d, want %s", exit, args[0])
	}
}

func eventually(ts *testscript.TestScript, args []string) {
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	if !poll(func() bool { status(ts, args[1:]); return pattern.MatchString(ts.ReadFile("stdout")) }) {
		ts.Fatalf("waited %v for a match", Deadline)
	}
}

func field(ts *testscript.TestScript, negated bool, args []string) {
	if got := lookUp(ts, args[0]); (got == args[1]) == negated {
		ts.Fatalf("%s is %s", args[0], got)
	}
}

func remember(ts *testscript.TestScript, args []string) {
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) > 1 {
		value = lookUp(ts, args[1])
	}
	ts.Setenv(args[0], value)
}

func link(ts *testscript.TestScript, args []string) {
	r := rigOf(ts)
	r.Link(args...)
	for _, name := range []string{"GOCACHE", "GOPROXY", "GOTOOLCHAIN"} {
		ts.Setenv(name, r.Getenv(name))
	}
}

// lookUp returns a field of the JSON on stdout: a string bare, anything else as JSON.
func lookUp(ts *testscript.TestScript, path string) string {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for step := range strings.SplitSeq(path, ".") {
		var found bool
		if value, found = descend(value, step); !found {
			ts.Fatalf("%s: the JSON has no %q", path, step)
		}
	}
	return spell(value)
}

func descend(value any, step string) (any, bool) {
	if object, ok := value.(map[string]any); ok {
		inner, found := object[step]
		return inner, found
	}
	array, ok := value.([]any)
	if ok && step == "len" {
		return len(array), true
	}
	key, wanted, _ := strings.Cut(step, "=")
	for i, element := range array {
		if inner, found := descend(element, key); strconv.Itoa(i) == step || found && spell(inner) == wanted {
			return element, true
		}
	}
	return nil, false
}

func spell(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	encoded, _ := json.Marshal(value)
	return string(encoded)
}
