package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/plugininfo"
	"github.com/sandcastle-go/sandcastle/internal/conformance"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// Plugins prints a table of plugins.
func Plugins(out Output, plugins []plugininfo.Plugin) {
	if len(plugins) == 0 {
		fmt.Fprintln(out, "There are no plugins. Add one with `sandcastle plugin install`.")
		return
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	pluginRow(table, "NAME", "VERSION", "PROVIDERS")
	for _, p := range plugins {
		var providers []string
		for i, provider := range p.Providers {
			if providers = append(providers, provider.Name); i == 0 || p.Providers[i-1].Kind != provider.Kind {
				providers[i] = string(provider.Kind) + ": " + provider.Name
			}
		}
		version := cmp.Or(p.Version, "-")
		if p.Pinned {
			version += " (pinned)"
		}
		pluginRow(table, p.Name, version, cmp.Or(strings.Join(providers, ", "), "-"))
	}
	_ = table.Flush() // Nobody is there to read it.
}

// Plugin prints all that is known of one.
func Plugin(out Output, p plugininfo.Plugin) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fact := func(label string, values ...string) {
		if text := strings.Join(values, ", "); text != "" {
			pluginRow(table, "  "+label, text)
		}
	}
	if p.Pinned {
		p.Version += " (pinned)"
	}
	pluginRow(table, strings.TrimSpace("plugin "+p.Name+" "+p.Version))
	fact("path", p.Path)
	fact("source", p.Source)
	for _, provider := range p.Providers {
		fmt.Fprintln(table)
		pluginRow(table, strings.TrimSuffix(fmt.Sprintf("%s %s: %s", provider.Kind, provider.Name, provider.Summary), ": "))
		fact("isolation", provider.Isolation)
		fact("network modes", provider.NetworkModes...)
		fact("capabilities", cmp.Or(strings.Join(provider.Capabilities, ", "), "none"))
		fact("program", provider.Program)
		fact("hosts", provider.Hosts...)
		fact("variables", provider.Env...)
		fact("host variables", provider.HostEnv...)
		if len(provider.Options) > 0 {
			pluginRow(table, fmt.Sprintf("  options (--%s-opt KEY=VALUE):", provider.Kind))
		}
		for _, option := range provider.Options {
			if option.Required {
				option.Type += ", required"
			} else if option.Default != nil {
				option.Type += ", default " + string(option.Default)
			}
			pluginRow(table, "    "+option.Name, option.Type, option.Description)
		}
	}
	_ = table.Flush() // Nobody is there to read it.
}

func pluginRow(table io.Writer, cells ...string) {
	for i, cell := range cells {
		cells[i] = strings.NewReplacer("\t", " ", "\n", " ").Replace(printable.String(fmt.Sprintf("%.1000s", cell)))
	}
	fmt.Fprintln(table, strings.Join(cells, "\t"))
}

// Outcome prints what came of a case of the conformance suite.
func Outcome(out Output, outcome conformance.Outcome) {
	const indent = "\n       "
	why := strings.ReplaceAll(printable.String(outcome.Why), "\n", indent)
	switch outcome.Status {
	case conformance.Passed:
		fmt.Fprintln(out, out.Paint(Green, "ok  "), outcome.Name)
	case conformance.Skipped:
		fmt.Fprintln(out, out.Paint(Dim, "--   "+outcome.Name+": "+why))
	default:
		fmt.Fprintln(out, out.Paint(Red, "FAIL"), outcome.Name+indent+why)
	}
}
