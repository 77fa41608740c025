package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandcastle-go/sandcastle/internal/suggest"
)

// holdToUsage has each command that says nothing else take just the arguments that its
// Use names, none of them a file, and explain a bad flag.
func holdToUsage(command *cobra.Command) {
	command.SetFlagErrorFunc(explainFlag)
	switch {
	case command.Name() == "help":
		command.Args = checkHelpTopic
	case command.Args == nil, command.Parent().Name() == "completion":
		command.Args = checkArgs
	}
	if command.ValidArgs == nil && command.ValidArgsFunction == nil {
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, child := range command.Commands() {
		holdToUsage(child)
	}
}

// checkArgs reads a Use, in which [X] may be left out and X... repeated.
func checkArgs(command *cobra.Command, args []string) error {
	names := strings.Fields(command.Use)[1:]
	form := strings.Join(append([]string{command.CommandPath()}, names...), " ")
	switch n := len(args); {
	case n < len(names) && !strings.HasPrefix(names[n], "["):
		return fmt.Errorf("%s is missing: write `%s`", strings.TrimSuffix(names[n], "..."), form)
	case n > len(names) && !strings.HasSuffix(form, "..."):
		return fmt.Errorf("unexpected argument %.40q: write `%s`", args[len(names)], form)
	}
	return nil
}

// checkCommand finds a command that does not exist, before its flags are taken for the fault.
func checkCommand(root *cobra.Command, args []string) (*cobra.Command, error) {
	group, rest, err := root.Find(args)
	if err == nil && group.HasSubCommands() {
		if name := firstWord(group, rest); name != "" {
			err = unknownCommand(group, name)
		}
	}
	return group, err
}

func checkHelpTopic(help *cobra.Command, topic []string) error {
	_, err := checkCommand(help.Root(), topic)
	return err
}

// firstWord is the first argument that is no flag and no flag's value, or is empty after a bad flag.
func firstWord(command *cobra.Command, args []string) string {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.SetInterspersed(false)
	set.AddFlagSet(command.LocalFlags())
	set.AddFlagSet(command.InheritedFlags())
	_ = set.ParseAll(args, func(*pflag.Flag, string) error { return nil }) // Cobra comes upon it too.
	return set.Arg(0)
}

func unknownCommand(group *cobra.Command, name string) error {
	var known, meant []string
	for _, child := range group.Commands() {
		known = append(known, child.Name())
		if slices.ContainsFunc(child.Commands(), func(c *cobra.Command) bool { return c.Name() == name }) {
			meant = append(meant, "`"+child.CommandPath()+" "+name+"`")
		} else if slices.Contains(child.SuggestFor, name) {
			meant = append(meant, "`"+child.CommandPath()+"`")
		}
	}
	hint := suggest.Hint(name, known)
	if len(meant) > 0 {
		hint = "did you mean " + strings.Join(meant, " or ") + "?"
	}
	return fmt.Errorf("unknown command %.40q: %s", name, hint)
}

// wantedValues are for the types of flag whose own errors speak of Go's parsers.
var wantedValues = map[string]string{
	"bool":    "give true or false",
	"int":     "give a whole number, in digits alone",
	"int64":   "give a whole number, in digits alone",
	"float64": "give a number in digits alone, such as 2.50",
}

func explainFlag(command *cobra.Command, err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		cure, known := wantedValues[bad.GetFlag().Value.Type()]
		if !known {
			cure = bad.Unwrap().Error()
		}
		return fmt.Errorf("--%s cannot be %.40q: %s", bad.GetFlag().Name, bad.GetValue(), cure)
	}
	if bare, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		value, _ := pflag.UnquoteUsage(bare.GetFlag())
		return fmt.Errorf("--%s needs a value: write --%[1]s %s", bare.GetFlag().Name, value)
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		return unknownFlag(command, unknown)
	}
	return err
}

func unknownFlag(command *cobra.Command, err *pflag.NotExistError) error {
	name, letters := err.GetSpecifiedName(), err.GetSpecifiedShortnames()
	var known []string
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			known = append(known, flag.Name)
		}
	})
	if letters == "" && slices.ContainsFunc(runFlagTable, func(f runFlag) bool { return f.name == name }) {
		cure := "drop it"
		if at := slices.IndexFunc(known, func(own string) bool { return strings.HasSuffix(own, "-"+name) }); at >= 0 {
			cure += ", or use --" + known[at]
		}
		return fmt.Errorf("--%s does not apply to `%s`: %s", name, command.CommandPath(), cure)
	}
	typed := "--" + name
	if letters != "" { // as in -prompt
		name, _, _ = strings.Cut(letters, "=")
		typed = "-" + name
	}
	if nearest := suggest.Nearest(name, known); nearest != "" && len(name) > 1 {
		return fmt.Errorf("unknown flag %.40s: did you mean --%s?", typed, nearest)
	}
	return fmt.Errorf("unknown flag %.40s", typed)
}

// checkNotEmpty keeps a script's unset variable from quietly choosing a default.
func checkNotEmpty(set *pflag.FlagSet) (err error) {
	set.Visit(func(flag *pflag.Flag) {
		if err == nil && flag.Value.Type() == "string" && flag.Value.String() == "" && flag.Name != "name" {
			err = fmt.Errorf("--%s is empty: give it a value, or leave it out", flag.Name)
		}
	})
	return err
}
