package provider

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
	"github.com/sandcastle-go/sandcastle/plugins/apple"
	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestTheLimitOnAFileThatIsCopied(t *testing.T) {
	bothsides.Cut(t, maxCopy, func(n int) bool {
		file, state := filepath.Join(t.TempDir(), "file"), t.TempDir()
		must(t, cmp.Or(os.WriteFile(file, nil, 0o666), os.Truncate(file, int64(n))))
		volumes, err := share(mounts.Layout{}, file, state)
		must(t, err)
		return !strings.HasPrefix(volumes[0], state)
	})
}

func TestTheLimitOnADockerfile(t *testing.T) {
	f := newFixture(t, apple.Options{})
	start := "FROM " + f.config.Options.Image + "\nCOPY absent /\n"
	f.config.Options.Image = "sandcastle-apple:" + f.request.ID
	bothsides.Refused(t, maxDockerfile-1, func(n int) error {
		f.write("repo/.sandcastle/Dockerfile", start+strings.Repeat("#", n-len(start)))
		_, err := buildImage(t.Context(), f.config, sdk.BuildRequest{ContextDir: f.dir + "/repo/.sandcastle", Progress: io.Discard})
		if strings.Contains(fmt.Sprint(err), "absent") { // The builder has read it, and left no image.
			return nil
		}
		return err
	}, "under 16384", "move some of it")
}
