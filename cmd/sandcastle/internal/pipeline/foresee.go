package pipeline

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/sandcastle-go/sandcastle/core"
)

// maxDryRuns bounds the work, since each starts plugins.
const maxDryRuns = 1000

// foreseen is a call of an entry, as far as the script's text tells.
type foreseen struct {
	at    syntax.Position
	entry core.EntryPoint
	arguments
	within *foreseen
	// anywhere is set if it is made in a sandbox or a worktree of which nothing is known.
	anywhere bool
}

// checkScript has core judge each call that the survey finds.
func (v *validator) checkScript(p *Pipeline) {
	s := surveyOf(p, v.Args)
	v.found = append(v.found, s.found...)
	for _, listing := range s.listings {
		options, err := listing.options(v.config, backlogsOf(v.config), v.Profile)
		if err == nil {
			err = options.Validate(v.ctx)
		}
		if !v.unread {
			v.inScript(listing.at, err)
		}
	}
	judged := map[string]core.Validation{}
	type place struct {
		at   syntax.Position
		call string
	}
	visited := map[place]bool{}
	for _, f := range s.calls {
		here := place{f.at, f.String()}
		if visited[here] {
			continue
		}
		visited[here] = true
		call := v.callOf(p, f)
		if call == nil || v.ctx.Err() != nil {
			continue
		}
		found, known := judged[here.call]
		if !known && len(judged) == maxDryRuns {
			v.found.warning(f.at, fmt.Sprintf("only the first %d different calls have been checked", maxDryRuns))
			return
		}
		if !known {
			found = core.Validate(v.ctx, *call)
			judged[here.call] = found
		}
		v.inScript(f.at, found.Problems...)
		for _, warning := range found.Warnings {
			if !v.ofConfig[warning] {
				v.found.warning(f.at, warning)
			}
		}
	}
}

func (v *validator) inScript(at syntax.Position, errs ...error) {
	for _, err := range errs {
		if err != nil && !v.ofConfig[err.Error()] {
			v.found.problem(at, err)
		}
	}
}

// String is the same for two calls only if they have the same findings.
func (f *foreseen) String() string {
	if f == nil {
		return ""
	}
	return fmt.Sprint(f.within.String(), f.entry, f.anywhere, f.open, f.positional, f.keywords)
}

// callOf puts a call in core's terms, and reports each keyword that is wrong by itself.
func (v *validator) callOf(p *Pipeline, f *foreseen) *core.PlannedCall {
	var within *core.PlannedCall
	var outer *core.RunOptions
	if f.within != nil {
		if within = v.callOf(p, f.within); within == nil {
			return nil
		}
		outer = &within.Options
	}
	known, unknown := v.sortKeywords(p, f)
	positional := slices.Clone(f.positional)
	if f.entry == core.EntryMerge && len(positional) == 0 && !slices.ContainsFunc(known, named("branch")) && (f.open || unknown["branch"]) {
		positional = starlark.Tuple{anything}
	}
	for i, value := range positional {
		if !isKnown(value) {
			positional[i] = starlark.String("")
		}
	}
	c, err := parseCall(f.entry, positional, known)
	if err != nil {
		v.inScript(f.at, err)
		return nil
	}
	if v.unread {
		c.profile, unknown["profile"] = "", true
	}
	options, err := c.options(v.config, v.profile(), outer)
	if err != nil {
		v.inScript(f.at, err)
		return nil
	}
	options.Trust = v.Trust
	vague := f.open || f.anywhere || unknown["profile"]
	return &core.PlannedCall{
		Entry: f.entry, Options: options, Branch: c.branch, AllowProtected: c.allowProtected, Within: within,
		Unknown: func(key string) bool {
			given := c.gives(key) && key != "args" && key != "agent" && key != "sandbox" // A table adds to the one below it.
			if provider, isName := strings.CutSuffix(key, ".name"); isName {
				var table struct{ Name *string }
				given = json.Unmarshal(c.settings[provider], &table) == nil && table.Name != nil
			}
			inherited := within != nil && c.profile == "" && within.Unknown(key)
			return unknown[key] || !given && (vague || inherited)
		},
	}
}

func (v *validator) profile() string {
	if slices.Contains(v.config.Profiles(), v.Profile) {
		return v.Profile
	}
	return ""
}

func named(key string) func(starlark.Tuple) bool {
	return func(keyword starlark.Tuple) bool { return keyword[0] == starlark.String(key) }
}

// sortKeywords returns what is known of the keywords, and the keys of which something is not.
func (v *validator) sortKeywords(p *Pipeline, f *foreseen) (known []starlark.Tuple, unknown map[string]bool) {
	unknown = map[string]bool{}
	for _, keyword := range f.keywords {
		key, _ := starlark.AsString(keyword[0])
		value, missing := knownPart(key, keyword[1], argumentStandIn(p, f))
		err := v.tryKeyword(f.entry, key, value)
		if v.inScript(f.at, err); err != nil {
			_, missing = knownPart(key, anything, "")
		} else if value != nil {
			known = append(known, starlark.Tuple{keyword[0], value})
		}
		maps.Copy(unknown, missing)
	}
	return known, unknown
}

// tryKeyword judges a keyword by itself, or only its key if the value is nil.
func (v *validator) tryKeyword(entry core.EntryPoint, key string, value starlark.Value) error {
	var args starlark.Tuple
	if entry == core.EntryMerge && key != "branch" {
		args = starlark.Tuple{starlark.String("")}
	}
	if value == nil {
		if value = starlark.None; key == "branch" {
			return nil
		}
	}
	c, err := parseCall(entry, args, []starlark.Tuple{{starlark.String(key), value}})
	if err == nil && (!v.unread || c.profile == "") {
		_, err = c.options(v.config, "", nil)
	}
	return err
}

// knownPart is a keyword's value less what is not known of it, or nil if that is all.
func knownPart(key string, value starlark.Value, standIn string) (starlark.Value, map[string]bool) {
	if isKnown(value) {
		return value, nil
	}
	table, isTable := value.(*starlark.Dict)
	isProvider := key == "agent" || key == "sandbox"
	if !isTable || !isProvider && key != "args" && key != "env" {
		return nil, map[string]bool{key: true, key + ".name": true}
	}
	part, unknown := starlark.NewDict(table.Len()), map[string]bool{}
	for name, item := range table.Entries() {
		switch {
		case isKnown(item):
		case isProvider:
			unknown[key], item = true, starlark.None
			unknown[key+".name"] = unknown[key+".name"] || name == starlark.String("name")
		default:
			item = starlark.String(standIn)
		}
		_ = part.SetKey(name, item) // It has been a key before.
	}
	return part, unknown
}

// argumentStandIn is taken for an argument whose text is not known. It has the output tag
// only if the script has it, since it then may be what puts the tag in the prompt.
func argumentStandIn(p *Pipeline, f *foreseen) string {
	if i := slices.IndexFunc(f.keywords, named("output_tag")); i >= 0 {
		name, _ := starlark.AsString(f.keywords[i][1])
		if tag := "<" + name + ">"; slices.ContainsFunc(p.modules, func(m *module) bool { return strings.Contains(m.Text, tag) }) {
			return tag
		}
	}
	return "unknown"
}
