package files

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
)

// Replace writes a file so that a reader finds the old content or the new, whatever
// befalls the writer. A link at path is replaced, not followed.
func Replace(path string, content []byte, mode os.FileMode) error {
	temporary := filepath.Join(filepath.Dir(path), ".new-"+rand.Text())
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary) // The first error is the one to tell.
	}
	return err
}
