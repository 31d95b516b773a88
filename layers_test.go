package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestImportsRunOneWay(t *testing.T) {
	layers := []string{"", "cli", "ui", "supervisor", "mergegate", "plan", "session", "worktree", "ownership", "plain", "fault", "safe"}
	layer := func(pkg string) int {
		top, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(pkg, "sluice"), "/"), "/")
		return slices.Index(layers, top)
	}
	listing, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		for _, imported := range fields[1:] {
			if !strings.HasPrefix(imported, "sluice/") {
				continue
			}
			checked++
			behindTheAPI := strings.HasPrefix(fields[0], "sluice/ui") && slices.Contains([]string{"sluice/supervisor", "sluice/supervisor/board"}, imported)
			if layer(fields[0]) < 0 || layer(imported) < layer(fields[0]) || behindTheAPI {
				t.Errorf("%s may not import %s", fields[0], imported)
			}
		}
	}
	if checked == 0 {
		t.Error("no import was checked")
	}
}
