package manual

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/cli"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

func render(t *testing.T, command *cobra.Command) string {
	t.Helper()
	var warnings strings.Builder
	groff := exec.Command(testenv.Program(t, "groff"), "-man", "-Tutf8", "-k", "-P-cbou", "-ww", "-rLL=1000n")
	groff.Stdin, groff.Stderr = strings.NewReader(pageOf(command, "v1")), &warnings
	out, err := groff.Output()
	if err != nil || warnings.Len() > 0 {
		t.Fatalf("%s: %v\n%s", command.CommandPath(), err, &warnings)
	}
	return string(out)
}

func TestHelpStaysText(t *testing.T) {
	lines := []string{`.sandcastle/ has <this> and *that*`, `'quoted' --flag \fB ~/x ^y`, ".SH `not` a heading"}
	command := &cobra.Command{Use: "x", Short: "s", Long: strings.Join(lines, "\n"), Example: strings.Join(lines, "\n")}
	command.Flags().StringP("name", "n", "none", "the `NAME` to use")
	shown := render(t, command)
	for _, line := range lines {
		if strings.Count(shown, line) != 2 {
			t.Errorf("%q is not twice in:\n%s", line, shown)
		}
	}
	for _, want := range []string{"-n, --name NAME", "the NAME to use (default none)"} {
		if !strings.Contains(shown, want) {
			t.Errorf("%q is not in:\n%s", want, shown)
		}
	}
}

func TestEveryPageRendersAndNamesItsCommands(t *testing.T) {
	for todo := []*cobra.Command{cli.Commands()}; len(todo) > 0; todo = todo[1:] {
		shown := render(t, todo[0])
		for _, child := range children(todo[0]) {
			if !strings.Contains(shown, pageName(child)+"(1)") {
				t.Errorf("%s is not in:\n%s", pageName(child), shown)
			}
			todo = append(todo, child)
		}
	}
}
