package main

import (
	"maps"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

// everywhere lists the packages that any other may import.
var everywhere = []string{"fault", "plain", "priority", "safe"}

// The two groups that most of the supervisor's packages build on.
const (
	domain = "depcache forge mergegate mergegate/message mergegate/secrets ownership plan plan/brief plan/handoff sandbox " +
		"session/agent session/holder worktree "
	state  = domain + "supervisor/api supervisor/fleet supervisor/role supervisor/store "
	client = "forge mergegate ownership plan plan/handoff worktree supervisor/api supervisor/fleet supervisor/role "
)

// allowedImports says what each package of the binary may import. A name that begins with ./ is beside it.
var allowedImports = map[string]string{
	"":              "cli sandbox session/holder",
	"cli":           client + "cli/demo cli/hookrelay sandbox session/agent session/holder supervisor ui ui/theme",
	"cli/hookrelay": "",
	"cli/demo":      "ownership session/agent supervisor/api supervisor/role",

	"ui":          client + "session/agent session/terminal supervisor/api/link ui/keymap ui/paint ui/review ui/theme ui/widget",
	"ui/review":   client + "./diffview ./keymap ./theme ./widget",
	"ui/diffview": "worktree ./theme",
	"ui/paint":    "session/terminal supervisor/api/link",
	"ui/widget":   "supervisor/api ./keymap ./theme",
	"ui/keymap":   "./theme",
	"ui/theme":    "mergegate",

	"supervisor": state + "supervisor/api/link supervisor/agentio supervisor/checks supervisor/clean supervisor/control supervisor/diff supervisor/environment " +
		"supervisor/fixup supervisor/health supervisor/inbox supervisor/journal supervisor/launch supervisor/mergequeue supervisor/pipeline " +
		"supervisor/upstream supervisor/permission supervisor/pullrequest supervisor/rolejob supervisor/rpc supervisor/runner " +
		"session supervisor/attention supervisor/sidepane supervisor/view supervisor/workspace",
	"supervisor/rpc":         "session/holder ./api",
	"supervisor/health":      state + "./environment ./journal",
	"supervisor/control":     state + "./inbox ./rolejob ./runner ./workspace",
	"supervisor/launch":      state + "forge ./environment ./pipeline ./rolejob ./runner ./upstream ./view ./workspace",
	"supervisor/clean":       state + "./workspace",
	"supervisor/upstream":    state,
	"supervisor/sidepane":    state + "mergegate/machine session ./environment ./workspace",
	"supervisor/attention":   state + "./environment ./journal",
	"supervisor/diff":        state + "./journal ./workspace",
	"supervisor/view":        state + "./sidepane ./checks ./journal ./mergequeue ./rolejob ./runner ./upstream ./workspace",
	"supervisor/agentio":     state + "./environment ./inbox ./journal ./permission ./runner ./workspace",
	"supervisor/permission":  state + "plan/asklist session ./inbox",
	"supervisor/fixup":       state + "./checks ./inbox ./pipeline ./pullrequest ./runner ./workspace",
	"supervisor/pipeline":    state + "./checks ./environment ./journal ./mergequeue ./rolejob ./runner ./workspace",
	"supervisor/pullrequest": state + "./checks ./environment ./runner ./upstream ./workspace",
	"supervisor/mergequeue":  state + "./checks ./environment ./workspace",
	"supervisor/rolejob":     state + "./environment ./workspace",
	"supervisor/checks":      state + "./environment ./workspace",
	"supervisor/runner":      state + "plan/isolate session session/terminal ./environment ./journal ./workspace",
	"supervisor/workspace":   state,
	"supervisor/environment": state + "./journal",
	"supervisor/inbox":       "./fleet ./store",
	"supervisor/store":       "./fleet",
	"supervisor/journal":     "./fleet",
	"supervisor/api":         domain + "./fleet ./role",
	"supervisor/api/link":    "session session/quickio session/spool session/terminal",
	"supervisor/fleet":       domain + "./role",
	"supervisor/role":        "plan plan/brief",

	"depcache": "mergegate/ecosystem",
	"forge":    "session/holder worktree",

	"mergegate": "depcache mergegate/machine mergegate/ecosystem mergegate/ecosystem/lockfile mergegate/ecosystem/testfile mergegate/message mergegate/secrets " +
		"ownership plan plan/isolate sandbox session/holder worktree",

	"mergegate/ecosystem":          "mergegate/ecosystem/testfile",
	"mergegate/ecosystem/lockfile": "",
	"mergegate/ecosystem/testfile": "",
	"mergegate/machine":            "session/holder",
	"mergegate/message":            "plan/handoff worktree",
	"mergegate/secrets":            "plan sandbox worktree",

	"plan":         "ownership plan/asklist plan/detect sandbox session/agent session/agent/wrapper session/holder",
	"plan/asklist": "",
	"plan/brief":   "ownership plan sandbox session/agent ./handoff",
	"plan/detect":  "ownership",
	"plan/handoff": "ownership",
	"plan/isolate": "",

	"session":          "sandbox session/holder session/quickio session/spool session/terminal",
	"session/agent":    "sandbox session/agent/startup session/agent/wrapper session/holder",
	"session/holder":   "sandbox",
	"session/quickio":  "",
	"session/spool":    "./quickio",
	"session/terminal": "",

	"session/agent/startup": "./wrapper",
	"session/agent/wrapper": "",

	"worktree": "sandbox", "sandbox": "", "ownership": "", "plain": "", "priority": "", "fault": "", "safe": "",
}

func TestPackagesImportOnlyWhatIsAllowed(t *testing.T) {
	listing, err := exec.Command("go", "list", "-deps", "-f", `{{if and .Module .Module.Main}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	unseen := maps.Clone(allowedImports)
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		name := strings.TrimPrefix(strings.TrimPrefix(fields[0], "sluice"), "/")
		listed, known := allowedImports[name]
		if !known {
			t.Errorf("%s is not in allowedImports", name)
		}
		delete(unseen, name)
		allowed := slices.Concat(everywhere, strings.Fields(strings.ReplaceAll(listed, "./", path.Dir(name)+"/")))
		for _, imported := range fields[1:] {
			if own, ours := strings.CutPrefix(imported, "sluice/"); ours && !slices.Contains(allowed, own) {
				t.Errorf("%s may not import %s", name, own)
			}
		}
	}
	for name := range unseen {
		t.Errorf("%s is in allowedImports, and not in the binary", name)
	}
}
