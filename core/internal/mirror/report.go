package mirror

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
)

const (
	maxLine = 32 << 10
	// maxListing bounds the names of a folder's changes, which are held in memory.
	maxListing = 256 << 20
)

// report reads what far.sh's `changes` prints: a line for each nested repository,
// and then a section for each folder. A section is a line with its name and tree,
// git's raw diff, a NUL, and the content of each file that was not deleted.
type report struct{ *bufio.Reader }

// change is a path that has been written or deleted.
type change struct {
	name    string
	mode    fs.FileMode
	deleted bool
}

var errGarbled = errors.New("the sandbox's list of changes is garbled")

func (r report) field(end byte) (string, error) {
	text, err := r.ReadSlice(end)
	if err != nil {
		return "", fmt.Errorf("%w: %w", errGarbled, err)
	}
	return string(text[:len(text)-1]), nil
}

// nested returns the first few of the nested repositories.
func (r report) nested() (names []string, err error) {
	const word = "nested "
	for {
		if next, _ := r.Peek(len(word)); string(next) != word {
			return names, nil
		}
		line, err := r.field('\n')
		if err != nil {
			return nil, err
		}
		if len(names) < 10 {
			names = append(names, line[len(word):])
		}
	}
}

var modes = map[string]fs.FileMode{"000000": 0, "100644": 0o666, "100755": 0o777, "120000": fs.ModeSymlink}

// section reads up to a section's contents. Its names are put under prefix.
func (r report) section(want, prefix string) (tree string, changes []change, err error) {
	line, err := r.field('\n')
	tree, found := strings.CutPrefix(line, want+" ")
	if err != nil || !found || !git.IsID(tree) {
		return "", nil, errGarbled
	}
	for size := 0; size < maxListing; {
		facts, err := r.field(0)
		if err != nil || facts == "" {
			return tree, changes, err
		}
		name, err := r.field(0)
		fields := strings.Fields(facts)
		if err != nil || len(fields) != 5 {
			return "", nil, errGarbled
		}
		mode, known := modes[fields[1]]
		if !known || !isConfined(name) {
			return "", nil, fmt.Errorf("the sandbox sent %.200q, which the host will not write", name)
		}
		changes = append(changes, change{name: path.Join(prefix, name), mode: mode, deleted: mode == 0})
		size += len(facts) + len(name)
	}
	return "", nil, fmt.Errorf("the list of its changes is above the limit of %d MiB: have git ignore what is generated", maxListing>>20)
}

// content copies the next file.
func (r report) content(to io.Writer, limit int64) error {
	line, err := r.field('\n')
	size, sizeErr := strconv.ParseInt(line, 10, 64)
	if err != nil || sizeErr != nil || size < 0 || size > limit {
		return errGarbled
	}
	if _, err := io.CopyN(to, r, size); err != nil {
		return err
	}
	if rest, err := r.field('\n'); err != nil || rest != "" {
		return errGarbled
	}
	return nil
}

// isConfined reports whether a name stays in its folder, and out of any .git.
func isConfined(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." || meansDotGit(part) {
			return false
		}
	}
	return true
}

// meansDotGit knows the spellings that the file systems of macOS and Windows take for .git.
func meansDotGit(part string) bool {
	part = strings.Map(func(r rune) rune {
		if r >= 0x200c && r <= 0x200f || r >= 0x202a && r <= 0x202e || r >= 0x206a && r <= 0x206f || r == 0xfeff {
			return -1
		}
		return r
	}, part)
	part = strings.TrimRight(part, ". ")
	return strings.EqualFold(part, ".git") || strings.EqualFold(part, "git~1")
}
