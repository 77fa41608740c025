package manual

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// page is roff. Cobra's own generator reads help as Markdown, and loses <this> and *this*.
type page struct{ strings.Builder }

func pageOf(command *cobra.Command, version string) string {
	var p page
	fmt.Fprintf(&p, ".TH %s 1 \"\" \"Sandcastle %s\"\n.nh\n.ad l\n", escape(strings.ToUpper(pageName(command))), escape(version))
	fmt.Fprintf(&p, ".SH NAME\n%s \\- %s\n", escape(pageName(command)), escape(command.Short))
	usage := command.UseLine()
	if !command.Runnable() {
		usage = command.CommandPath() + " COMMAND [flags]"
	}
	p.verbatim("SYNOPSIS", usage)
	if command.Long != "" {
		fmt.Fprintf(&p, ".SH DESCRIPTION\n%s\n", escape(strings.TrimSpace(command.Long)))
	}
	p.commands(children(command))
	p.flags("OPTIONS", command.NonInheritedFlags())
	p.flags("INHERITED OPTIONS", command.InheritedFlags())
	p.verbatim("EXAMPLES", command.Example)
	if command.HasParent() {
		fmt.Fprintf(&p, ".SH SEE ALSO\n.BR %s (1)\n", escape(pageName(command.Parent())))
	}
	return p.String()
}

func (p *page) verbatim(heading, text string) {
	if text != "" {
		fmt.Fprintf(p, ".SH %s\n.nf\n%s\n.fi\n", heading, escape(strings.TrimRight(text, "\n")))
	}
}

func (p *page) commands(commands []*cobra.Command) {
	if len(commands) > 0 {
		p.WriteString(".SH COMMANDS\n")
	}
	for _, command := range commands {
		fmt.Fprintf(p, ".TP\n.BR %s (1)\n%s\n", escape(pageName(command)), escape(command.Short))
	}
}

func (p *page) flags(heading string, flags *pflag.FlagSet) {
	if flags.HasAvailableFlags() {
		fmt.Fprintf(p, ".SH %s\n", heading)
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		names := "--" + flag.Name
		if flag.Shorthand != "" {
			names = "-" + flag.Shorthand + ", " + names
		}
		value, usage := pflag.UnquoteUsage(flag)
		if !slices.Contains([]string{"", "0", "0s", "[]", "false"}, flag.DefValue) {
			usage += " (default " + flag.DefValue + ")"
		}
		fmt.Fprintf(p, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", escape(names), escape(value), escape(usage))
	})
}

// escaper keeps text from being read as requests, or set with quotes and dashes that no shell takes.
var escaper = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, "\n.", "\n\\&.")

func escape(text string) string { return escaper.Replace("\n" + text)[1:] }

func pageName(command *cobra.Command) string {
	return strings.ReplaceAll(command.CommandPath(), " ", "-")
}

func children(command *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(command.Commands()), func(c *cobra.Command) bool { return !c.IsAvailableCommand() })
}
