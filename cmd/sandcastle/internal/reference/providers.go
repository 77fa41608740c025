package reference

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/plugininfo"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/pluginstore"
)

// Providers describes what the plugins of the source tree, as built into bin, say of themselves.
func Providers(ctx context.Context, source, bin string, place pluginhost.Place) (string, error) {
	programs, err := filepath.Glob(filepath.Join(source, "plugins/*/cmd", pluginstore.Prefix+"*"))
	if err != nil {
		return "", err
	}
	var providers []plugininfo.Provider
	for _, program := range programs {
		name := filepath.Base(program)
		plugin := pluginhost.Probe(ctx, pluginhost.Location{Name: strings.TrimPrefix(name, pluginstore.Prefix), Path: filepath.Join(bin, name)}, place)
		plugin.Close()
		if plugin.Err != nil {
			return "", plugin.Err
		}
		providers = append(providers, plugininfo.Full(plugin).Providers...)
	}
	slices.SortFunc(providers, func(a, b plugininfo.Provider) int {
		return strings.Compare(string(a.Kind)+a.Name, string(b.Kind)+b.Name)
	})
	p := newPage("Providers and their options", "This is what `sandcastle plugin info NAME` says of each provider that comes with Sandcastle. Set an option with\n"+
		"`--agent-opt KEY=VALUE` or `--sandbox-opt KEY=VALUE`, or under `[agent]` or `[sandbox]` in the [config](../configuration.md).\n"+
		"Every agent also takes `env`. [Agents](../agents.md) and [concepts](../concepts.md#sandboxes) lead to each provider's own page.")
	for _, provider := range providers {
		p.provider(provider)
	}
	return p.String(), nil
}

func (p *page) provider(provider plugininfo.Provider) {
	p.paragraph(fmt.Sprintf("## The %s `%s`", provider.Kind, provider.Name))
	p.paragraph(prose(strings.ToUpper(provider.Summary[:1])+provider.Summary[1:]) + ".\n")
	fact := func(label string, values ...string) {
		if strings.Join(values, "") != "" {
			fmt.Fprintf(p, "- %s: %s\n", label, code(values...))
		}
	}
	fact("Isolation", provider.Isolation)
	fact("Network modes", provider.NetworkModes...)
	fact("Capabilities", provider.Capabilities...)
	fact("Program", provider.Program)
	fact("Hosts", provider.Hosts...)
	fact("Variables", provider.Env...)
	fact("Variables that the plugin reads on the host", provider.HostEnv...)
	var rows [][]string
	for _, option := range provider.Options {
		if option.Required {
			option.Type += ", required"
		}
		rows = append(rows, []string{code(option.Name), option.Type, prose(option.Description)})
	}
	p.table(rows, "Option", "Type", "Meaning")
}
