package main

import (
	"fmt"
	"strings"

	"github.com/cpuguy83/go-md2man/v2/md2man"
	"github.com/spf13/pflag"

	"sluice/cli"
)

const manEnd = `# ENVIRONMENT

**SLUICE_HOME**
: Where state is kept, in one directory for each repository. The default is $XDG_STATE_HOME/sluice, or ~/.local/state/sluice.

**NO_COLOR**
: Turns colour off.

**SLUICE_TASK**, **SLUICE_BRIEF**, **SLUICE_OUTBOX**, **SLUICE_REPO**, **SLUICE_PORT**
: Set in an agent's terminal: its task, its brief, its outbox, the main checkout, and the first of its ten ports.

# FILES

**sluice.toml**
: The plan, at the repository's root. It is optional.

**.worktreeinclude**
: The ignored files that are copied into each new worktree, in gitignore syntax.

**~/.config/sluice/config.toml**
: Personal defaults, under $XDG_CONFIG_HOME if that is set.

# SEE ALSO

**git-worktree**(1), and the manual in share/doc/sluice.
`

func manPage() []byte {
	var page strings.Builder
	flags := func(set *pflag.FlagSet) {
		eachFlag(set, func(typed, does string) { fmt.Fprintf(&page, "\n**%s**\n: %s\n", typed, does) })
	}
	root := cli.Root(cli.ThisProcess())
	fmt.Fprintf(&page, "%% SLUICE 1\n\n# NAME\n\nsluice - %s\n\n# SYNOPSIS\n\n**sluice** [COMMAND] [FLAG]...\n\n# DESCRIPTION\n\n%s\n\n# OPTIONS\n",
		strings.ToLower(root.Short), prose(root.Long))
	flags(root.PersistentFlags())
	for _, s := range sections(root) {
		fmt.Fprintf(&page, "\n# COMMANDS: %s\n", strings.ToUpper(s.title))
		for _, cmd := range s.commands {
			fmt.Fprintf(&page, "\n## sluice %s\n\n%s\n", cmd.Use, description(cmd))
			flags(cmd.LocalFlags())
			page.WriteString("\nFor example:\n" + example(cmd))
		}
	}
	return md2man.Render([]byte(page.String() + "\n" + manEnd))
}
