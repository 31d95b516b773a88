package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"sluice/cli"
)

// section is a group of commands, as in the help.
type section struct {
	title    string
	commands []*cobra.Command
}

func sections(root *cobra.Command) (all []section) {
	for _, group := range root.Groups() {
		others := func(cmd *cobra.Command) bool { return cmd.GroupID != group.ID }
		all = append(all, section{group.ID, slices.DeleteFunc(slices.Clone(root.Commands()), others)})
	}
	return all
}

func commandsPage() string {
	var page strings.Builder
	root := cli.Root(cli.ThisProcess())
	fmt.Fprintf(&page, "# Commands\n\n%s\n\nEvery command takes these flags:\n\n%s", prose(root.Long), flagTable(root.PersistentFlags()))
	page.WriteString("\n| Group | Commands |\n|---|---|\n")
	for _, s := range sections(root) {
		var links []string
		for _, cmd := range s.commands {
			links = append(links, fmt.Sprintf("[%s](#%[1]s)", cmd.Name()))
		}
		fmt.Fprintf(&page, "| %s | %s |\n", s.title, strings.Join(links, ", "))
	}
	for _, s := range sections(root) {
		fmt.Fprintf(&page, "\n## %s\n", s.title)
		for _, cmd := range s.commands {
			fmt.Fprintf(&page, "\n### %s\n\n`sluice %s`\n\n%s\n", cmd.Name(), cmd.Use, description(cmd))
			if cmd.HasAvailableLocalFlags() {
				page.WriteString("\n" + flagTable(cmd.LocalFlags()))
			}
			page.WriteString(example(cmd))
		}
	}
	return page.String()
}

// prose sets the help's quoted commands and flags as code.
func prose(help string) string {
	return regexp.MustCompile(`"(sluice [^"]*)"|(--[a-z-]*)`).ReplaceAllString(help, "`$1$2`")
}

func description(cmd *cobra.Command) string {
	return strings.TrimSpace(prose(cmd.Short + ".\n\n" + cmd.Long))
}

func example(cmd *cobra.Command) string {
	return "\n```sh" + strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n") + "\n```\n"
}

// eachFlag passes on each flag as it is typed, with what it does.
func eachFlag(flags *pflag.FlagSet, each func(typed, does string)) {
	flags.VisitAll(func(f *pflag.Flag) {
		value, does := pflag.UnquoteUsage(f)
		typed := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			typed = "-" + f.Shorthand + ", " + typed
		}
		each(typed, does)
	})
}

func flagTable(flags *pflag.FlagSet) string {
	table := "| Flag | Meaning |\n|---|---|\n"
	eachFlag(flags, func(typed, does string) { table += fmt.Sprintf("| `%s` | %s |\n", typed, does) })
	return table
}
