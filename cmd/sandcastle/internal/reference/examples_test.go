package reference

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/cli"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// eachExample calls try with each code block of the manual that is in the language.
func eachExample(t *testing.T, language string, try func(page, example string)) {
	t.Helper()
	source, block := os.DirFS(testenv.Root()), regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```")
	count := 0
	for _, page := range manualPages(source) {
		content, err := fs.ReadFile(source, page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range block.FindAllStringSubmatch(string(content), -1) {
			try(page, match[1])
			count++
		}
	}
	if count == 0 {
		t.Fatalf("there is no example in %s", language)
	}
}

func TestExampleCommandLinesAreUnderstood(t *testing.T) {
	quoted, commandLine := regexp.MustCompile(`"[^"\n]*"|'[^'\n]*'`), regexp.MustCompile(`(?m)^sandcastle ([^#|<>&;\n]*)`)
	eachExample(t, "sh", func(page, example string) {
		example = quoted.ReplaceAllString(strings.ReplaceAll(example, "\\\n", ""), "text")
		for _, match := range commandLine.FindAllStringSubmatch(example, -1) {
			command, args, err := cli.Commands().Find(strings.Fields(match[1]))
			if err == nil {
				err = errors.Join(command.ParseFlags(args), command.ValidateArgs(command.Flags().Args()))
			}
			if err != nil {
				t.Errorf("%s: %s: %v", page, match[0], err)
			}
		}
	})
}

func TestExampleConfigsAreRead(t *testing.T) {
	eachExample(t, "toml", func(page, example string) {
		if strings.Contains(example, "[plugins.") || strings.Contains(example, "[mcp_servers.") {
			return // A lock file, and another program's config.
		}
		dir := t.TempDir()
		folder := filepath.Join(dir, ".sandcastle")
		if err := errors.Join(os.Mkdir(folder, 0o755), os.WriteFile(filepath.Join(folder, "config.toml"), []byte(example), 0o644)); err != nil {
			t.Fatal(err)
		}
		if _, err := core.LoadConfig(dir); err != nil {
			t.Errorf("%s: %v, in:\n%s", page, err, example)
		}
	})
}
