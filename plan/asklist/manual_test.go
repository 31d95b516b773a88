package asklist

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestTheManualShowsTheList(t *testing.T) {
	table := "| Group | Commands | When | After a yes |\n|---|---|---|---|\n"
	for _, group := range Groups {
		commands := "`" + strings.NewReplacer(", ", "`, `", "|", `\|`).Replace(group.Commands) + "`"
		where := map[bool]string{true: "outside", false: "inside"}[group.Outside]
		table += fmt.Sprintf("| %s | %s | %s | %s |\n", group.Name, strings.TrimPrefix(commands, "``"), cmp.Or(group.When, "always"), where)
	}
	manual, err := os.ReadFile("../../docs/governing.md")
	if err != nil || !strings.Contains(string(manual), table+"\n") {
		t.Errorf("docs/governing.md should hold this table (%v):\n%s", err, table)
	}
}
