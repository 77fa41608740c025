package reference

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Commands describes the command line.
func Commands(root *cobra.Command) string {
	p := newPage("Commands", "This is what `--help` and the man pages say. Every command also takes `-C DIR`, to work as if started there.")
	var index [][]string
	var all []*cobra.Command
	for _, group := range append(slices.Clone(root.Groups()), &cobra.Group{Title: "Other"}) {
		var links []string
		for _, command := range root.Commands() {
			if command.GroupID == group.ID && command.IsAvailableCommand() {
				links = append(links, fmt.Sprintf("[`%s`](#sandcastle-%[1]s)", command.Name()))
				all = append(all, command)
			}
		}
		index = append(index, []string{strings.TrimSuffix(group.Title, ":"), strings.Join(links, ", ")})
	}
	p.table(index, "To", "Commands")
	for _, command := range all {
		p.command(command, "##")
	}
	return p.String()
}

func (p *page) command(command *cobra.Command, level string) {
	p.paragraph(level + " " + command.CommandPath())
	p.paragraph(prose(strings.TrimSpace(cmp.Or(command.Long, command.Short+"."))))
	if command.Name() == "completion" {
		return // The rest is cobra's own text.
	}
	if len(command.Aliases) > 0 {
		p.paragraph("Also called " + code(command.Aliases...) + ".")
	}
	usage := command.UseLine()
	if !command.Runnable() {
		usage = command.CommandPath() + " COMMAND [flags]"
	}
	if command.Example != "" {
		usage += "\n" + strings.ReplaceAll("\n"+command.Example, "\n  ", "\n")
	}
	p.block("", usage)
	p.flags(command)
	for _, child := range command.Commands() {
		if child.IsAvailableCommand() {
			p.command(child, "###")
		}
	}
}

// fewShared is the most flags of run's that another command spells out again.
const fewShared = 6

func (p *page) flags(command *cobra.Command) {
	run := subcommand(command.Root(), "run")
	var all, own [][]string
	var shared []string
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		row := []string{code(spelling(flag)), meaning(flag)}
		all = append(all, row)
		if twin := run.Flags().Lookup(flag.Name); command != run && twin != nil && meaning(twin) == meaning(flag) {
			shared = append(shared, "--"+flag.Name)
		} else {
			own = append(own, row)
		}
	})
	if len(shared) <= fewShared {
		p.table(all, "Flag", "Meaning")
		return
	}
	p.table(own, "Flag", "Meaning")
	p.paragraph("As for [`run`](#sandcastle-run): " + code(shared...) + ".")
}

func subcommand(root *cobra.Command, name string) *cobra.Command {
	commands := root.Commands()
	return commands[slices.IndexFunc(commands, func(c *cobra.Command) bool { return c.Name() == name })]
}

func spelling(flag *pflag.Flag) string {
	value, _ := pflag.UnquoteUsage(flag)
	text := strings.TrimSpace("--" + flag.Name + " " + value)
	if flag.Shorthand != "" {
		return "-" + flag.Shorthand + ", " + text
	}
	return text
}

func meaning(flag *pflag.Flag) string {
	_, usage := pflag.UnquoteUsage(flag)
	if !slices.Contains([]string{"", "0", "0s", "[]", "false"}, flag.DefValue) {
		usage += " (default " + flag.DefValue + ")"
	}
	return prose(usage)
}
