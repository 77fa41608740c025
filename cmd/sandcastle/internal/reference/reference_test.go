package reference

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/cli"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

var update = flag.Bool("update", false, "write docs/reference")

func TestPagesAreCurrent(t *testing.T) {
	source := testenv.Root()
	for name, generate := range map[string]func(*testing.T) (string, error){
		"cli":    func(*testing.T) (string, error) { return Commands(cli.Commands()), nil },
		"config": func(*testing.T) (string, error) { return Config(source, cli.Commands()) },
		"limits": func(*testing.T) (string, error) { return Limits(source) },
		"providers": func(t *testing.T) (string, error) {
			return Providers(t.Context(), source, testenv.Bin(t), pluginhost.PlaceOf(t.TempDir()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(source, "docs/reference", name+".md")
			want, err := generate(t)
			if err == nil && *update {
				err = os.WriteFile(path, []byte(want), 0o644)
			}
			if err != nil {
				t.Fatal(err)
			}
			if got, err := os.ReadFile(path); string(got) != want {
				t.Errorf("docs/reference/%s.md is stale: run `make generate` (error in reading it: %v)", name, err)
			}
		})
	}
}

func TestEveryCommandIsInAGroup(t *testing.T) {
	for _, command := range cli.Commands().Commands() {
		if name := command.Name(); command.IsAvailableCommand() && command.GroupID == "" && name != "version" && name != "completion" {
			t.Errorf("%s is not in helpGroups", name)
		}
	}
}

func TestAFigureIsStatedOnlyWhole(t *testing.T) {
	for text, want := range map[string]bool{
		"at most 100.": true, "| 1 MiB; 100 |": true, "the first hundred warnings": true,
		"at most 100,000": false, "at most 1,100 of them": false, "at most 1000 of them": false, "version 100.2": false,
	} {
		if got := states(text, "100"); got != want {
			t.Errorf("%q states 100: got %t", text, got)
		}
	}
}

func TestHelpStaysText(t *testing.T) {
	p := &page{}
	p.table([][]string{{code("a|b"), prose("<TAG>, *.suffix and `<code>`")}}, "Flag", "Meaning")
	if want := "| `a\\|b` | \\<TAG>, \\*.suffix and `<code>` |\n"; !strings.HasSuffix(p.String(), want) {
		t.Errorf("got %q, want it to end with %q", p, want)
	}
}
