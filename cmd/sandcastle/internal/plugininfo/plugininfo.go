// Package plugininfo puts what plugins say of themselves in a user's terms.
package plugininfo

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
)

// Plugin is one that is installed or pinned.
type Plugin struct {
	Name      string     `json:"name"`
	Version   string     `json:"version,omitempty"`
	Path      string     `json:"path,omitempty"`
	Source    string     `json:"source,omitempty"`
	Pinned    bool       `json:"pinned"`
	Error     string     `json:"error,omitempty"`
	Providers []Provider `json:"providers"`
}

// Provider is an agent or a sandbox provider.
type Provider struct {
	Name    string          `json:"name"`
	Kind    pluginhost.Kind `json:"kind"`
	Summary string          `json:"summary,omitempty"`
	// Isolation and NetworkModes are a sandbox's.
	Isolation    string   `json:"isolation,omitempty"`
	NetworkModes []string `json:"networkModes,omitempty"`
	Capabilities []string `json:"capabilities,omitempty"`
	// Program, Hosts and Env are what an agent needs in the sandbox.
	Program string   `json:"program,omitempty"`
	Hosts   []string `json:"hosts,omitempty"`
	Env     []string `json:"env,omitempty"`
	// HostEnv is what the provider itself is given.
	HostEnv []string `json:"hostEnv,omitempty"`
	Options []Option `json:"options,omitempty"`
	// OptionsSchema is what Options sums up.
	OptionsSchema json.RawMessage `json:"optionsSchema,omitempty"`
}

// Option is one property of a provider's schema.
type Option struct {
	Name        string          `json:"name"`
	Type        string          `json:"type"`
	Required    bool            `json:"required,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"`
	Description string          `json:"description,omitempty"`
}

// Brief describes a plugin, and only names its providers.
func Brief(p pluginhost.Plugin) Plugin {
	plugin := Plugin{Name: p.Name, Version: p.Version, Path: p.Path, Source: p.Source, Pinned: p.Pinned, Providers: []Provider{}}
	if p.Err != nil {
		plugin.Error = p.Err.Error()
	}
	for _, provider := range p.Providers {
		plugin.Providers = append(plugin.Providers, Provider{Name: provider.Name(), Kind: provider.Kind, Summary: provider.Description.GetSummary()})
	}
	return plugin
}

// Full is Brief with all that each provider declares.
func Full(p pluginhost.Plugin) Plugin {
	plugin := Brief(p)
	for i, provider := range p.Providers {
		out, description := &plugin.Providers[i], provider.Description
		out.HostEnv = description.GetHostEnv()
		if traits := description.GetSandbox(); traits != nil {
			out.Isolation, out.Capabilities = word(traits.GetIsolation().String(), "ISOLATION_"), declared(traits.ProtoReflect())
			for _, mode := range pluginhost.NetworkModes(traits) {
				out.NetworkModes = append(out.NetworkModes, word(mode.String(), "NETWORK_MODE_"))
			}
		}
		if traits := description.GetAgent(); traits != nil {
			out.Program, out.Hosts, out.Capabilities = traits.GetProgram(), traits.GetHosts(), declared(traits.ProtoReflect())
			for _, variable := range traits.GetEnv() {
				out.Env = append(out.Env, variable.GetName())
			}
		}
		var schema jsonschema.Schema
		if json.Unmarshal(description.GetOptionsSchema(), &schema) != nil {
			continue // `plugin test` says what is wrong with it.
		}
		out.OptionsSchema = description.GetOptionsSchema()
		for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
			if property := schema.Properties[name]; property != nil {
				out.Options = append(out.Options, Option{
					Name: name, Type: typeOf(property), Required: slices.Contains(schema.Required, name),
					Default: property.Default, Description: property.Description,
				})
			}
		}
	}
	return plugin
}

func word(constant, prefix string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(constant, prefix), "_", "-"))
}

// declared names the traits that are true, so that a new one needs no code here.
func declared(traits protoreflect.Message) (names []string) {
	fields := traits.Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); field.Kind() == protoreflect.BoolKind && traits.Has(field) {
			names = append(names, word(string(field.Name()), ""))
		}
	}
	return names
}

func typeOf(schema *jsonschema.Schema) string {
	if choices, err := json.Marshal(schema.Enum); err == nil && len(schema.Enum) > 0 {
		return "one of " + string(choices)
	}
	var kinds []string
	for _, kind := range append([]string{schema.Type}, schema.Types...) {
		switch {
		case kind == "array" && schema.Items != nil:
			kinds = append(kinds, "list of "+typeOf(schema.Items))
		case kind != "" && kind != "null":
			kinds = append(kinds, kind)
		}
	}
	if len(kinds) == 0 {
		return "any"
	}
	return strings.Join(kinds, " or ")
}
