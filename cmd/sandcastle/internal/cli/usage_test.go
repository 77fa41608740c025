package cli

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
)

func everyCommand() iter.Seq[*cobra.Command] {
	return func(yield func(*cobra.Command) bool) {
		for todo := []*cobra.Command{Commands()}; len(todo) > 0 && yield(todo[0]); {
			todo = append(todo[1:], todo[0].Commands()...)
		}
	}
}

func wordsOf(command *cobra.Command) []string { return strings.Fields(command.CommandPath())[1:] }

// refused runs a command line that must not get as far as doing anything.
func refused(t *testing.T, says string, args ...string) (stdout string) {
	t.Helper()
	t.Chdir(t.TempDir())
	var out, errs strings.Builder
	a := &app{streams: view.Streams{In: strings.NewReader(""), Out: view.Output{Writer: &out}, Err: view.Output{Writer: &errs}}}
	if code := a.main(args); code != exitRefused || !strings.Contains(errs.String(), says) {
		t.Errorf("%q exits with %d, and should be refused with %q:\n%s", args, code, says, &errs)
	}
	return out.String()
}

func TestFlagsOfOneNameAreAlike(t *testing.T) {
	named, lettered := map[string]*pflag.Flag{}, map[string]*pflag.Flag{}
	// A slice would be split at commas, and a duration have no days.
	types := []string{"bool", "int", "int64", "float64", "string", "stringArray", lengthValue{}.Type()}
	for command := range everyCommand() {
		command.InitDefaultHelpFlag()
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			kind, where := flag.Value.Type(), command.CommandPath()+" --"+flag.Name
			if other := named[flag.Name]; other != nil && (other.Value.Type() != kind || other.Shorthand != flag.Shorthand) {
				t.Errorf("%s is a %s with the letter %q, and elsewhere a %s with %q", where, kind, flag.Shorthand, other.Value.Type(), other.Shorthand)
			}
			if other := lettered[flag.Shorthand]; flag.Shorthand != "" && other != nil && other.Name != flag.Name {
				t.Errorf("%s has the letter that is elsewhere --%s", where, other.Name)
			}
			if !slices.Contains(types, kind) || (kind == "stringArray") != strings.HasSuffix(flag.Usage, "; may be repeated") {
				t.Errorf("%s is a %s, with the help %q", where, kind, flag.Usage)
			}
			named[flag.Name], lettered[flag.Shorthand] = flag, flag
		})
	}
}

func TestEveryCommandWithAResultHasJSON(t *testing.T) {
	without := []string{"completion", "help", "init", "mcp", "serve", "trust"}
	for command := range everyCommand() {
		if !command.Runnable() || slices.Contains(without, wordsOf(command)[0]) {
			continue
		}
		args := append(wordsOf(command), "--json", "-C", "absent")
		for _, name := range strings.Fields(command.Use)[1:] {
			if !strings.HasPrefix(name, "[") {
				args = append(args, "x")
			}
		}
		for says, args := range map[string][]string{"there is no folder absent": args, "unknown flag": append(wordsOf(command), "--json", "--nonsense")} {
			var result failure
			if out := refused(t, says, args...); json.Unmarshal([]byte(out), &result) != nil || !strings.Contains(result.Error, says) {
				t.Errorf("%q prints %q", args, out)
			}
		}
	}
}

func TestEveryGroupKnowsItsCommandsMisspelt(t *testing.T) {
	for command := range everyCommand() {
		if command.HasParent() {
			misspelt := append(wordsOf(command.Parent()), command.Name()+"z")
			refused(t, `did you mean "`+command.Name()+`"?`, append(misspelt, "--nonsense")...)
			refused(t, `did you mean "`+command.Name()+`"?`, append([]string{"help"}, misspelt...)...)
		}
	}
}

func TestABadCommandLineNamesItsCure(t *testing.T) {
	for line, says := range map[string]string{
		"-C . install":                      "did you mean `sandcastle plugin install`?",
		"-C . build-image":                  "`sandcastle docker build-image`",
		"plugin uninstall x":                "did you mean `sandcastle plugin remove`?",
		"plugin test x --timeout 1m":        "drop it, or use --case-timeout",
		"run --promt x":                     "unknown flag --promt: did you mean --prompt?",
		"run -prompt x":                     "unknown flag -prompt: did you mean --prompt?",
		"-v":                                "unknown flag -v\n",
		"run --prompt":                      "--prompt needs a value: write --prompt TEXT",
		"run --max-cost $4":                 `--max-cost cannot be "$4": give a number`,
		"run --max-tokens 10k":              "give a whole number",
		"run --resolve=perhaps":             "give true or false",
		"run --timeout 0":                   "give a time above zero",
		"run --until 7":                     `--until cannot be "7": give a time of day`,
		"run --secret x":                    "--secret takes KEY=COMMAND",
		"run --check x --no-check":          "give only one",
		"serve --drain-timeout -1s":         "give 0, or a time with its unit",
		"merge x --prompt y":                "--prompt does not apply to `sandcastle merge`",
		"tasks --tracker=":                  "--tracker is empty",
		"doctor --profile=":                 "--profile is empty",
		"ps x":                              "unexpected argument \"x\": write `sandcastle ps`",
		"completion bash x":                 `unexpected argument "x"`,
		"report a b":                        "unexpected argument \"b\": write `sandcastle report [ID]`",
		"plugin new agent":                  "NAME is missing: write `sandcastle plugin new sandbox|agent NAME`",
		"sandbox rm":                        "SANDBOX is missing",
		"sandbox exec lab --workdri x true": "did you mean --workdir?",
		"trust --revoke x.star":             "leave FILE out",
	} {
		refused(t, says, strings.Fields(line)...)
	}
}
