package sandbox

import (
	"strings"
	"testing"
)

func TestARefusalIsFoundInWhatToolsPrint(t *testing.T) {
	m := newMachine(t, "home/.tool/ home/.config/ home/.gitconfig repo/ state/tree/ temp/")
	p, err := New(Spec{Env: m.list("HOME=@/home TMPDIR=@/temp"), Own: m.list("@/state/tree"), Closed: m.list("@/repo @/state")})
	m.check(err)
	const tool = `add write = ["~/.tool"] under [sandbox]`
	for output, want := range map[string]string{
		"/bin/sh: 1: cannot create @/home/.tool/a b: Permission denied":                           tool,
		"open @/home/.tool/x: permission denied":                                                  tool,
		"Error: EACCES: permission denied, open '@/home/.tool/x'\n    at /usr/lib/node/fs.js:1":   tool,
		"PermissionError: [Errno 13] Permission denied: '@/home/.tool/x'":                         tool,
		"java.io.FileNotFoundException: @/home/.tool/x (Permission denied)":                       tool,
		"error: failed to open `@/home/.tool/x`\n\nCaused by:\n  Permission denied (os error 13)": tool,
		"touch: cannot touch '../../home/.tool/x': Permission denied":                             tool,
		"mkdir: cannot create directory ‘@/home/.other’: Permission denied":                       `write = ["~/.other"]`,
		"PermissionError: [Errno 13] Permission denied: '@/home/.config/tool'":                    `write = ["~/.config/tool"]`,
		"sh: 1: cannot create @/home/.toolrc: Permission denied":                                  "create it first",
		"error: could not lock config file @/home/.gitconfig: Permission denied":                  "needs sandbox = false",
		"rm: cannot remove '@/repo/x': Permission denied":                                         "in your checkout",
		"bwrap: setting up uid map: Permission denied":                                            "sandbox = false",
		"/bin/sh: 1: @/state/tree/test.sh: Permission denied":                                     "",
		"/bin/sh: 1: ./test.sh: Permission denied":                                                "",
		"git@forge: Permission denied (publickey).":                                               "",
		"open @/home/.tool/x: no such file or directory":                                          "",
	} {
		output = strings.ReplaceAll(output, "@/", m.root+"/")
		if got := p.Explain(output, m.at("@/state/tree")); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s\n got %q, want %q", output, got, want)
		}
	}
}
