// Package textfile reads the files that people write by hand (config, .env,
// prompts, schemas), so that they read the same whichever editor saved them.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// Read returns the text of a file or a pipe of at most limit bytes, as Decode
// gives it. Errors name the path; that of a missing file wraps fs.ErrNotExist.
func Read(path string, limit int64) (string, error) {
	data, err := readBytes(path, limit)
	if err != nil {
		// The name of the system call means nothing to the reader.
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return "", fmt.Errorf("%s: %w", path, err)
	}
	text, err := Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

func readBytes(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("this is a folder; name a file instead")
	case info.Size() > limit:
		return nil, tooLarge(limit)
	}
	data, err := io.ReadAll(io.LimitReader(file, limit))
	if err != nil {
		return nil, err
	}
	// A pipe has no size to check beforehand.
	if int64(len(data)) == limit {
		if n, _ := file.Read(make([]byte, 1)); n > 0 {
			return nil, tooLarge(limit)
		}
	}
	return data, nil
}

func tooLarge(limit int64) error {
	size := fmt.Sprintf("%d bytes", limit)
	switch {
	case limit%(1<<20) == 0:
		size = fmt.Sprintf("%d MiB", limit>>20)
	case limit%(1<<10) == 0:
		size = fmt.Sprintf("%d KiB", limit>>10)
	}
	return fmt.Errorf("the file is larger than the limit of %s; shorten it, or check that it is the right one", size)
}
