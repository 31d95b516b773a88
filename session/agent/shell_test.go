package agent

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"sluice/sandbox"
	"sluice/session/agent/startup"
)

// fixedHost gives every call one verdict.
type fixedHost struct {
	Host
	verdict Verdict
}

func (h *fixedHost) Tool(ToolCall) Verdict { return h.verdict }

func TestTheWrapperFindsWhatWasDecidedForACommand(t *testing.T) {
	const command = "echo 'a b' \"$X\" *.go | cat\n(true\n)\n"
	for cli, script := range map[string]func(string) string{
		"claude": func(c string) string {
			return "source snap || true && eval " + shellWord(c) + " < /dev/null && pwd -P >| /tmp/cwd"
		},
		"gemini": func(c string) string {
			return "shopt -u x; _f=/tmp/p\n(\n  trap 'jobs -p > \"$_f\"' EXIT\n" + c + "\n)\n__code=$?\nexit $__code"
		},
		"opencode": func(c string) string { return c },
	} {
		t.Setenv("PATH", os.Getenv("PATH")) // ReadShellCall sets it
		host := &fixedHost{}
		r := newRun(claude{}, Launch{Scratch: t.TempDir(), Mode: ModeEdits}, host)
		r.launch.Sandbox = &sandbox.Policy{}
		if err := r.installShell(shellSettings{CLI: cli}, ""); err != nil {
			t.Fatal(err)
		}
		want := func(command string, access Access) {
			t.Helper()
			if call, err := ReadShellCall(r.launch.inShellDir(), "bash", []string{"-c", script(command)}); err != nil || call.Access != access {
				t.Errorf("%s: %q has the access %q, want %q: %v", cli, command, call.Access, access, err)
			}
		}
		for _, access := range []Access{AccessFull, AccessSupervised, AccessConfined} {
			host.verdict.Access = access
			r.checkTool(ToolCall{Command: command})
			want(command, access)
			want(command+"ls", AccessConfined)
			want("", AccessConfined)
		}
	}
}

func TestOnlyACommandThatWeWrappedCountsAsWrappedForCodex(t *testing.T) {
	r := &codexRun{run: newRun(codex{}, Launch{Scratch: "/scratch"}, nil)}
	if got := r.unwrap(ToolCall{Command: r.withWrapperLine("a\nb")}); got.Unwrapped || got.Command != "a\nb" {
		t.Errorf("got %+v", got)
	}
	for _, command := range []string{"a", r.withWrapperLine("a") + "; b", strings.Replace(r.withWrapperLine("a"), "\n", "; b\n", 1)} {
		if got := r.unwrap(ToolCall{Command: command}); !got.Unwrapped || got.Command != command {
			t.Errorf("got %+v", got)
		}
	}
	for command, want := range map[string]bool{"cd a && apply_patch <<'E'\nx\nE": true, "apply_patch <<E\n$(id)\nE": false, "cd a": false} {
		if onlyPatches(command) != want {
			t.Errorf("onlyPatches(%q) = %v", command, !want)
		}
	}
}

func FuzzAnyCommandCanBeRead(f *testing.F) {
	for _, seed := range []string{
		"diff <(a) >(b) $((1/0)) ${a:=b} ${!a[@]} $(<f) {1..3} ~x @(a|b) $'\\x41'", "bash -lc '. ~/.bashrc' &", "cat <<E\n$a\nE",
		`eval "source $HOME/.profile; sh -lc \"x\""`, "a=(1) env -i B=$c fish -c x | coproc time npm i", "for a in b; do case $a in *) builtin . x;; esac; done",
	} {
		f.Add(seed)
	}
	const profile = "/home/u/.profile"
	plan := startup.Plan{Hidden: []string{profile}, Guarded: []string{profile}}
	if err := json.Unmarshal([]byte(`{"roles": ["profile", "bashrc", "fish"]}`), &plan); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, command string) {
		innerScript(command)
		startsInBackground(command)
		refusalsOf(command, func(string) bool { return true })
		if rewritten := plan.Rewrite(command, []string{"HOME=/home/u"}); shellCalls(command) != nil && shellCalls(rewritten) == nil {
			t.Errorf("%q became %q, which is no command", command, rewritten)
		}
	})
}
