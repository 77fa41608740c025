package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandcastle-go/sandcastle/core"
)

func (a *app) saveImages(dir string, images []core.SolveFile) error {
	for _, image := range images {
		file, err := createNew(dir, image.Name)
		if err == nil {
			_, err = file.Write(image.Content)
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			return fmt.Errorf("saving an image: %w; choose another folder with --out", err)
		}
		a.note("saved " + file.Name())
	}
	return nil
}

// createNew numbers a name that is taken: a script chose it, and must replace no file of the user's.
func createNew(dir, name string) (*os.File, error) {
	extension := filepath.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	for n := 2; ; n++ {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
		name = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
}
