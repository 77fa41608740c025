// Package manual makes sandcastle's man pages and shell completions, for the
// packages. The command itself does not link it.
package manual

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

// Write lays them out in dir as they are in /usr/local/share.
func Write(dir string, root *cobra.Command, version string) error {
	return errors.Join(
		writePages(filepath.Join(dir, "man/man1"), root, version),
		write(filepath.Join(dir, "bash-completion/completions/sandcastle"), func(w io.Writer) error { return root.GenBashCompletionV2(w, true) }),
		write(filepath.Join(dir, "fish/vendor_completions.d/sandcastle.fish"), func(w io.Writer) error { return root.GenFishCompletion(w, true) }),
		write(filepath.Join(dir, "zsh/site-functions/_sandcastle"), root.GenZshCompletion),
	)
}

func writePages(dir string, command *cobra.Command, version string) error {
	err := write(filepath.Join(dir, pageName(command)+".1.gz"), func(w io.Writer) error {
		packed := gzip.NewWriter(w)
		_, err := io.WriteString(packed, pageOf(command, version))
		return errors.Join(err, packed.Close())
	})
	for _, child := range children(command) {
		err = errors.Join(err, writePages(dir, child, version))
	}
	return err
}

func write(path string, generate func(io.Writer) error) error {
	var content bytes.Buffer
	if err := errors.Join(generate(&content), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o644)
}
