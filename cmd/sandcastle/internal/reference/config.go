package reference

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/spf13/cobra"
)

// keyTypes are the config package's types in a user's words.
var keyTypes = map[string]string{
	"string": "string", "int": "integer", "int64": "integer", "float64": "number", "bool": "boolean",
	"Duration": "time", "List": "list", "Scalars": "table", "Provider": "table", "[]Hook": "list of hooks",
	"map[string]Settings": "table",
}

// keyFlags are the flags that are not named after their keys.
var keyFlags = map[string]string{
	"args": "arg", "secrets": "secret", "network.allow": "allow-host", "network.key_broker": "key-broker", "tracker.name": "tracker", "profiles": "profile",
}

// keyMeanings are for the keys that have no flag, or whose flag's help would mislead.
var keyMeanings = map[string]string{
	"version":            "the file's format (default 1)",
	"profiles":           "tables of the keys above but `version`, each an overlay",
	"agent":              "`name` (default claude-code), `env`, and that agent's [options](providers.md)",
	"sandbox":            "`name` (default [the one that fits](../running.md#the-default-sandbox)), and that sandbox's [options](providers.md)",
	"network.allow":      "the [hosts](../network.md#allowed-hosts) that the sandbox may reach",
	"network.key_broker": "keep API keys [on the host](../network.md#the-key-broker) (default true)",
	"env":                "variables for the sandbox",
	"secrets":            "variables whose values [come from commands](../configuration.md#secrets-from-a-command)",
	"tracker.name":       "`files`, `github`, `beads` or `command` (default files, or command if there is a `list`)",
	"tracker.label":      "which issues are tasks (default sandcastle for github, none for beads)",
	"tracker.list":       "a [command](../trackers.md#command) that prints the tasks",
	"tracker.close":      "a command that closes one",
	"tracker.namespace":  "keeps the ids of one `list` apart from another's",
	"tracker.timeout":    "time for a listing, and for each closing (default 2m)",
	"prompt":             "the text that the agent gets, byte for byte",
	"prompt_file":        "a [prompt file](../prompts.md#prompt-files) (default .sandcastle/prompt.md)",
	"args":               "values for its placeholders",
	"into":               "the target branch, to merge into (default the one that you are on; for `work`, sandcastle/work)",
	"copy":               "paths in your checkout to copy into the worktree",
	"protected":          "[patterns](../configuration.md#copied-and-protected-paths) of paths; commits that touch one are held",
	"check_jobs":         "how many merges into one target are [checked at once](../merging.md#the-queue) (default 8)",
	"price.input":        "US dollars for a million tokens; see [a price](../limits.md#a-price)",
	"price.output":       "US dollars for a million tokens of output",
	"price.cache_read":   "US dollars for a million tokens read from the cache (default `price.input`)",
	"price.cache_write":  "US dollars for a million tokens written to the cache (default `price.input`)",

	"hooks.host.on_worktree_ready":   "[hooks](../configuration.md#hooks) that run on the host, after `copy`",
	"hooks.host.on_sandbox_ready":    "hooks that run on the host, once the sandbox is up",
	"hooks.sandbox.on_sandbox_ready": "hooks that run in the sandbox, once it is up",
}

// Config lists every key that the config's reader takes, with the help of its flag.
func Config(source string, root *cobra.Command) (string, error) {
	declared, err := readPackage(filepath.Join(source, "core/internal/config"))
	if err != nil {
		return "", err
	}
	var rows [][]string
	run, work := subcommand(root, "run").Flags(), subcommand(root, "work").Flags()
	for _, key := range keysOf(declared, declared["File"], "") {
		name := cmp.Or(keyFlags[key.name], strings.NewReplacer("_", "-", ".", "-").Replace(key.name))
		spelled, text := "", keyMeanings[key.name]
		if flag := cmp.Or(run.Lookup(name), work.Lookup(name)); flag != nil {
			spelled, text = code(spelling(flag)), cmp.Or(text, strings.TrimSuffix(meaning(flag), "; may be repeated"))
			if run.Lookup(name) == nil {
				spelled = code("work " + strings.TrimPrefix(spelling(flag), "-"+flag.Shorthand+", "))
			}
		}
		if text == "" || keyTypes[key.goType] == "" {
			err = errors.Join(err, fmt.Errorf("the key %s needs an entry in keyMeanings, or its type %s one in keyTypes", key.name, key.goType))
		}
		rows = append(rows, []string{code(key.name), keyTypes[key.goType], spelled, text})
	}
	p := newPage("Config keys", "These are all the keys of `.sandcastle/config.toml`. [Configuration](../configuration.md) says how the file, its profiles and\n"+
		"the flags combine. A time has a unit, as in `\"90s\"`. A list is of strings, and one string may stand for it.")
	p.table(rows, "Key", "Type", "Flag", "Meaning")
	return p.String(), err
}

type key struct{ name, goType string }

func keysOf(declared declarations, table ast.Expr, prefix string) (keys []key) {
	if pointer, ok := table.(*ast.StarExpr); ok {
		table = pointer.X
	}
	fields, ok := table.(*ast.StructType)
	if !ok {
		return []key{{strings.TrimSuffix(prefix, "."), types.ExprString(table)}}
	}
	for _, field := range fields.Fields.List {
		name, goType := prefix, strings.TrimPrefix(types.ExprString(field.Type), "*")
		if field.Tag != nil {
			name += reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("toml") + "."
		}
		if keyTypes[goType] != "" {
			keys = append(keys, key{strings.TrimSuffix(name, "."), goType})
		} else {
			keys = append(keys, keysOf(declared, cmp.Or(declared[goType], field.Type), name)...)
		}
	}
	return keys
}
