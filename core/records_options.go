package core

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/vault"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const optionsVersion = 1

// unstored are the exported fields of RunOptions that are not stored as they are. Trust is
// for one run of one process, and of Output there is only the schema to keep.
var unstored = []string{"Trust", "Terminal", "OnEvent", "Log", "Output"}

// storedOptions are a run's options, for a later process.
type storedOptions struct {
	Version int `json:"version"`
	// Text is an optionSet as JSON, with a gap in place of each of the Withheld.
	Text     string     `json:"text"`
	Withheld []withheld `json:"withheld,omitempty"`
}

// optionSet has options by the names of their fields, which never change.
type optionSet struct {
	Checkout string `json:"checkout"`
	// Configured says which of those Given came from the repository, and so still need trust.
	Given      map[string]json.RawMessage `json:"given"`
	Configured map[string]json.RawMessage `json:"configured"`
	// Schema is that of Output.
	Schema json.RawMessage `json:"schema,omitempty"`
}

// withheld is a secret that was among the options, and where its value can be had again.
type withheld struct {
	Name string       `json:"name"`
	From secretSource `json:"from"`
}

type secretSource string

const (
	fromCaller  secretSource = "caller"
	fromHost    secretSource = "host"
	fromConfig  secretSource = "config"
	fromEnvFile secretSource = "env-file"
)

// gap is never part of JSON.
func gap(n int) string { return "\x00" + strconv.Itoa(n) + "\x00" }

func asJSON(text string) string {
	quoted, _ := json.Marshal(text) // A string always can be.
	return string(quoted[1 : len(quoted)-1])
}

func fieldsOf(o *RunOptions) (map[string]json.RawMessage, error) {
	fields := map[string]json.RawMessage{}
	for field, value := range reflect.ValueOf(o).Elem().Fields() {
		if !field.IsExported() || value.IsZero() || slices.Contains(unstored, field.Name) {
			continue
		}
		encoded, err := json.Marshal(value.Interface())
		if err != nil {
			return nil, fmt.Errorf("storing the option %s: %w", field.Name, err)
		}
		fields[field.Name] = encoded
	}
	return fields, nil
}

func optionsOf(fields map[string]json.RawMessage) (*RunOptions, error) {
	var o RunOptions
	for name, encoded := range fields {
		field := reflect.ValueOf(&o).Elem().FieldByName(name)
		// It may be a limit or a guard, so the run must not go on without it.
		if !field.IsValid() || !field.CanSet() || slices.Contains(unstored, name) {
			return nil, fmt.Errorf("this Sandcastle does not know the option %s: upgrade Sandcastle", name)
		}
		if err := json.Unmarshal(encoded, field.Addr().Interface()); err != nil {
			return nil, fmt.Errorf("the option %s: %w", name, err)
		}
	}
	return &o, nil
}

func (r *request) encodeOptions() ([]byte, error) {
	given := r.RunOptions
	given.Dir = r.path(".")
	set := optionSet{Checkout: r.project.Repo.Dir, Schema: r.Output.schema}
	var givenErr, configuredErr error
	set.Given, givenErr = fieldsOf(&given)
	set.Configured, configuredErr = fieldsOf(r.configured)
	text, err := json.Marshal(set)
	if err := cmp.Or(givenErr, configuredErr, err); err != nil {
		return nil, err
	}
	stored, secrets := storedOptions{Version: optionsVersion, Text: string(text)}, r.namedSecrets()
	// The longest go first, since one may be part of another.
	for _, value := range slices.SortedFunc(maps.Keys(secrets), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }) {
		if spelled := asJSON(value); strings.Contains(stored.Text, spelled) {
			stored.Text = strings.ReplaceAll(stored.Text, spelled, gap(len(stored.Withheld)))
			stored.Withheld = append(stored.Withheld, secrets[value])
		}
	}
	return json.Marshal(stored)
}

// variablesOf lists the options' tables of variables, with the providers' other options as such.
func variablesOf(o *RunOptions) []environment.Vars {
	layers := []environment.Vars{o.Env}
	for _, options := range []sdk.Options{o.Agent.Options, o.Sandbox.Options} {
		env, _ := pluginhost.Env(options) // A table that is not valid is not in force.
		texts := environment.Vars{}
		for name, encoded := range options {
			var text string
			if json.Unmarshal(encoded, &text) == nil && name != pluginhost.EnvOption {
				texts[name] = text
			}
		}
		layers = append(layers, env, texts)
	}
	return layers
}

// namedSecrets has the request's secrets by their values.
func (r *request) namedSecrets() map[string]withheld {
	file, _ := r.envFile() // The trust check has read it.
	inFile, _ := file.Resolve()
	given, configured := variablesOf(&r.RunOptions), variablesOf(r.configured)
	passedOn := environment.Merge(r.Env)
	maps.DeleteFunc(passedOn, func(name, value string) bool { return os.Getenv(name) != value })
	known := slices.Concat(r.secrets(), environment.Secrets(r.declared(), passedOn, slices.Concat(given, configured)...))

	secrets := map[string]withheld{}
	add := func(from secretSource, layers ...environment.Vars) {
		for _, layer := range layers {
			for name, value := range layer {
				if slices.ContainsFunc(known, func(secret string) bool { return strings.Contains(value, secret) }) {
					secrets[value] = withheld{Name: name, From: from}
				}
			}
		}
	}
	// The later win. What the repository has given must never be filled in from the host.
	add(fromCaller, append(given, r.fetched)...)
	add(fromHost, environment.Inherited(r.declared()), passedOn)
	add(fromEnvFile, inFile)
	add(fromConfig, configured...)
	return secrets
}

// decodeOptions returns the stored options, with env in the gaps and over their own Env.
func (rs *Records) decodeOptions(ctx context.Context, encoded []byte, env environment.Vars) (*RunOptions, error) {
	var stored storedOptions
	if err := json.Unmarshal(encoded, &stored); stored.Version > optionsVersion {
		return nil, fmt.Errorf("they have version %d, and this Sandcastle reads up to %d: upgrade Sandcastle", stored.Version, optionsVersion)
	} else if err != nil {
		return nil, err
	}
	filled := func(value func(withheld) string) (*RunOptions, error) {
		var pairs []string
		for n, secret := range stored.Withheld {
			pairs = append(pairs, gap(n), asJSON(value(secret)))
		}
		return rs.parseOptions(ctx, strings.NewReplacer(pairs...).Replace(stored.Text))
	}
	dir := rs.project.Base()
	if len(stored.Withheld) > 0 { // The run's own folder says where its config and .env are.
		if o, err := filled(func(withheld) string { return "0" }); err == nil {
			dir = o.Dir
		}
	}
	var missing []string
	more := environment.Merge(env)
	o, err := filled(func(secret withheld) string {
		delete(more, secret.Name)
		value := cmp.Or(env[secret.Name], secret.find(dir))
		if value == "" {
			missing = append(missing, "--env "+secret.Name+"=…")
		}
		return value
	})
	if len(missing) > 0 {
		return nil, refusal.Errorf("the values of secrets are not stored: give them again with %s", strings.Join(missing, " "))
	}
	if err == nil && len(more) > 0 {
		o.Env = environment.Merge(o.Env, more)
	}
	return o, err
}

// find returns the secret's value, if it is still where it came from.
func (w withheld) find(dir string) string {
	switch w.From {
	case fromHost:
		return os.Getenv(w.Name)
	case fromEnvFile:
		file, _ := environment.Read(filepath.Join(project.Nearest(dir), project.Folder, project.EnvFile))
		vars, _ := file.Resolve()
		return vars[w.Name]
	case fromConfig:
		config, _ := LoadConfig(dir)
		found := ""
		for _, profile := range append(config.Profiles(), "") {
			options, _ := config.Options(profile)
			value := environment.Merge(variablesOf(&options)...)[w.Name]
			if found != "" && value != "" && value != found {
				return "" // Which profile the run had is not known.
			}
			found = cmp.Or(found, value)
		}
		return found
	}
	return ""
}

func (rs *Records) parseOptions(ctx context.Context, text string) (*RunOptions, error) {
	var set optionSet
	if err := json.Unmarshal([]byte(text), &set); err != nil {
		return nil, err
	}
	o, err := optionsOf(set.Given)
	if err != nil {
		return nil, err
	}
	if o.configured, err = optionsOf(set.Configured); err != nil {
		return nil, err
	}
	if o.configured.vault = vault.New(); set.Schema != nil {
		o.Output = Matching(set.Schema)
	}
	if set.Checkout == rs.project.Repo.Dir {
		return o, nil
	}
	if repo, err := git.Discover(ctx, set.Checkout); err == nil && repo.CommonDir == rs.project.Repo.CommonDir {
		return o, nil
	}
	// The repository has been moved or copied.
	for _, path := range []*string{&o.Dir, &o.PromptFile, &o.OutputSchema, &o.configured.PromptFile, &o.configured.OutputSchema} {
		if rel, inside := files.Within(set.Checkout, *path); inside && filepath.IsAbs(*path) {
			*path = filepath.Join(rs.project.Repo.Dir, rel)
		}
	}
	return o, nil
}
