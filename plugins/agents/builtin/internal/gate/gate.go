// Package gate decides by rules whether a tool may be used.
package gate

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Verdict is what becomes of a call.
type Verdict string

// The verdicts.
const (
	Allow Verdict = "allow"
	Ask   Verdict = "ask"
	Deny  Verdict = "deny"
)

// Rule matches the calls that fit all of its fields that are set.
type Rule struct{ Tool, Command, Path string }

func (r Rule) String() string {
	var fields []string
	for _, field := range [][2]string{{"tool", r.Tool}, {"command", r.Command}, {"path", r.Path}} {
		if field[1] != "" {
			fields = append(fields, fmt.Sprintf("%s %q", field[0], field[1]))
		}
	}
	return strings.Join(fields, ", ")
}

// Rules are all that the gate knows. Deny beats Ask, which beats Allow.
type Rules struct {
	Allow, Ask, Deny []Rule
	// Default is for a call that no rule matches and that may change something. It is Allow if empty.
	Default Verdict
}

// Check finds rules that could never do what they seem to.
func (r Rules) Check() error {
	if !slices.Contains([]Verdict{"", Allow, Ask, Deny}, r.Default) {
		return fmt.Errorf("the default permission %.40q is not known: give allow, ask or deny", r.Default)
	}
	for i, rule := range slices.Concat(r.Allow, r.Ask, r.Deny) {
		globs := append(strings.Fields(rule.Command), rule.Tool, rule.Path)
		switch {
		case strings.TrimSpace(rule.Tool+rule.Command+rule.Path) == "" || rule.Command != "" && len(globs) == 2:
			return errors.New("a permission rule is empty: give it a tool, a command or a path")
		case slices.ContainsFunc(globs, func(glob string) bool { return !doublestar.ValidatePattern(glob) }):
			return fmt.Errorf("the permission rule with %v has a malformed glob: check its [ ] and { }", rule)
		case i < len(r.Allow) && rule.Command != "" && rule.Path != "":
			return fmt.Errorf("the rule that allows %v cannot be kept, since nothing shows which files a command touches: drop the path", rule)
		}
	}
	return nil
}

// Call is what a tool is about to do.
type Call struct {
	Tool string
	// Command is for a shell, and Dir is where that starts.
	Command, Dir string
	// Paths are absolute, or relative to the Workspace.
	Paths     []string
	Workspace string
	// Harmless calls are allowed unless a rule says otherwise.
	Harmless bool
}

// Judge returns the verdict and its reason.
func (r Rules) Judge(call Call) (Verdict, string) {
	script := parse(call.Command)
	touched := slices.Concat(call.clean(call.Paths, ""), call.clean(script.words(), call.Dir))
	var doubt string
	for _, verdict := range []Verdict{Deny, Ask} {
		for _, rule := range map[Verdict][]Rule{Deny: r.Deny, Ask: r.Ask}[verdict] {
			switch rule.catches(call, script, touched) {
			case yes:
				return verdict, fmt.Sprintf("the rule with %v", rule)
			case perhaps:
				doubt = fmt.Sprintf("the rule with %v may apply, since the command is not written out plainly", rule)
			}
		}
	}
	switch {
	case r.allows(call, script) && doubt == "":
		return Allow, "the rules that allow it"
	case doubt != "" && r.Default != Deny:
		return Ask, doubt
	case call.Harmless || r.Default == "":
		return Allow, "the default"
	}
	return r.Default, "the default"
}

type match int

const (
	no match = iota
	perhaps
	yes
)

// catches reads a rule widely: any part of the call is enough.
func (r Rule) catches(call Call, script script, touched []string) match {
	switch {
	case !r.isFor(call.Tool), r.Command != "" && call.Command == "":
		return no
	case script.unreadable && r.Command+r.Path != "":
		return perhaps
	case r.Path != "" && !slices.ContainsFunc(touched, func(name string) bool { return r.covers(call, strings.ToLower, name) }):
		return no
	case r.Command == "":
		return yes
	}
	found := no
	for _, command := range script.commands {
		found = max(found, command.mayRun(strings.Fields(r.Command)))
	}
	return found
}

// allows reads the rules narrowly: each part of the call needs one.
func (r Rules) allows(call Call, script script) bool {
	some := func(fits func(Rule) bool) bool {
		return slices.ContainsFunc(r.Allow, func(rule Rule) bool { return rule.isFor(call.Tool) && fits(rule) })
	}
	if some(func(rule Rule) bool { return rule.Command+rule.Path == "" }) {
		return true
	}
	if call.Command != "" {
		return !script.unreadable && !script.hasEffects && len(script.commands) > 0 && !slices.ContainsFunc(script.commands, func(c command) bool {
			return !some(func(rule Rule) bool { return rule.Command != "" && c.startsWith(strings.Fields(rule.Command)) })
		})
	}
	return len(call.Paths) > 0 && !slices.ContainsFunc(call.clean(call.Paths, ""), func(name string) bool {
		return !some(func(rule Rule) bool { return rule.Path != "" && rule.covers(call, strings.Clone, name) })
	})
}

func (r Rule) isFor(tool string) bool {
	return r.Tool == "" || doublestar.MatchUnvalidated(r.Tool, tool)
}

// covers matches a clean path or a folder above it. A host's folders may ignore case, so
// the rules that forbid fold it.
func (r Rule) covers(call Call, fold func(string) string, name string) bool {
	glob := strings.TrimSuffix(r.Path, "/")
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	glob = call.clean([]string{glob}, "")[0]
	// As in .gitignore, a leading slash may mean the top of the workspace.
	if path.IsAbs(glob) && !path.IsAbs(name) {
		name = "/" + name
	}
	return doublestar.MatchUnvalidated(fold(glob), fold(name)) || doublestar.MatchUnvalidated(fold(glob)+"/**", fold(name))
}

// clean makes paths relative to the workspace where they are in it.
func (c Call) clean(names []string, dir string) []string {
	var cleaned []string
	for _, name := range names {
		for _, above := range []string{dir, c.Workspace} {
			if !path.IsAbs(name) {
				name = path.Join(above, name)
			}
		}
		name = path.Clean(name)
		if inside, ok := strings.CutPrefix(name+"/", strings.TrimSuffix(c.Workspace, "/")+"/"); ok && c.Workspace != "" {
			name = path.Clean(inside)
		}
		cleaned = append(cleaned, name)
	}
	return cleaned
}

// NamesPaths says whether any rule has a path.
func (r Rules) NamesPaths() bool {
	return slices.ContainsFunc(slices.Concat(r.Allow, r.Ask, r.Deny), func(rule Rule) bool { return rule.Path != "" })
}
