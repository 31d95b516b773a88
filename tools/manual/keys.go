package main

import (
	"fmt"
	"strings"

	"sluice/ui"
)

func keysPage() string {
	page := "# Keys\n\n`?` shows the same list in the dashboard.\n"
	for _, screen := range ui.Keys() {
		page += fmt.Sprintf("\n## %s\n\n| Key | Does |\n|---|---|\n", screen.Name)
		for _, binding := range screen.Keys {
			page += fmt.Sprintf("| `%s` | %s |\n", strings.ReplaceAll(binding.Help().Key, "|", `\|`), binding.Help().Desc)
		}
	}
	return page
}
