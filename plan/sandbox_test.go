package plan

import (
	"encoding/json"
	"strings"
	"testing"

	"sluice/sandbox"
)

const oneCheck = "[[check]]\nname = 'tests'\nrun = 'make'\n"

func TestAPlanWithoutSandboxKeysIsStoredWithoutThem(t *testing.T) {
	p := load(t, FileName, oneCheck)
	p.Sources = Sources{} // whose path holds this test's name
	if stored, _ := json.Marshal(p); strings.Contains(string(stored), "sandbox") {
		t.Errorf("the digest would change: %s", stored)
	}
}

func TestWideningTheSandboxNeedsApproval(t *testing.T) {
	approved := load(t, FileName, oneCheck)
	for text, want := range map[string][]Command{
		"sandbox = true\n[sandbox]\nenabled = true": {},
		"sandbox = false":               {{For: "outside the sandbox, check tests", Run: "make"}},
		"[sandbox]\nenabled = false":    {{For: "outside the sandbox", Run: "every agent, setup, check and role"}},
		"[sandbox]\nwrite = ['~/data']": {{For: "writable in the sandbox", Run: "~/data"}},
	} {
		edited := load(t, FileName, oneCheck+text)
		same(t, text, edited.Unapproved(approved), want)
		var stored Plan
		data, _ := json.Marshal(edited)
		same(t, "decoding", json.Unmarshal(data, &stored), nil)
		same(t, "once approved", edited.Unapproved(&stored), []Command{})
		same(t, "difference", Difference(&stored, edited), nil)
	}
	same(t, "for roles", len(load(t, FileName, "sandbox.enabled = false").UnapprovedForRoles(approved)), 1)
}

func TestSandboxKeysAreLayeredAndChecked(t *testing.T) {
	p := load(t, "config.toml", "[sandbox]\nenabled = false\nwrite = ['/a']", FileName, "[sandbox]\nenabled = true\nwrite = ['/b']")
	same(t, "layers", []any{p.Sandbox.Disabled(), p.Sandbox.Write}, []any{false, []string{"/a", "/b"}})
	for text, want := range map[string]string{
		"write = ['build']": `sluice.toml:2: "build" can't be made writable`, "write = ['$HOME/x']": "no pattern or variable",
		"write = ['~other']": "Give a whole path", "write = '/a'": "must be a list", "enabled = 'no'": "must be true or false",
		"[defaults]\nenv_from = { SLUICE_SANDBOX_WRITE = 'echo /' }": "is for your own shell",
		"write = ['ROOT/target']":                                    "is in your checkout", "writes = []": `Did you mean "write"`,
	} {
		sources := project(t)
		_, err := LoadDraft(Sources{Root: sources.Root, File: sources.Root + "/" + FileName}, "[sandbox]\n"+strings.ReplaceAll(text, "ROOT", sources.Root))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestTheSummarySaysWhatTheKernelLacks(t *testing.T) {
	for want, status := range map[string]SandboxStatus{
		"none: too old. Agents and checks can write wherever you can": {Support: sandbox.Support{Reason: "too old"}},
		"off: the plan says enabled = false":                          {Support: sandbox.Support{Usable: true}},
		"can't stop: signals to other processes, other programs' sockets": {
			Support: sandbox.Support{Usable: true, Hiding: true}, Active: true,
		},
	} {
		if got := strings.Join(status.Lines(), "\n"); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
