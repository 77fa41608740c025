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

// report reads what far.sh's `changes` prints: remarks, and then a section for each
// folder. A section is a line with its name and tree, git's raw diff, a NUL, and the
// content of each file that was not deleted.
type report struct{ *bufio.Reader }

// change is a path that has been written or deleted.
type change struct {
	name    string
	mode    fs.FileMode
	deleted bool
	// before and after are what the sandbox had there, and has now.
	before, after version
}

// version is a file's mode and id, as git writes them.
type version struct{ mode, id string }

var errGarbled = errors.New("the sandbox's list of changes is garbled")

func (r report) field(end byte) (string, error) {
	text, err := r.ReadSlice(end)
	if err != nil {
		return "", fmt.Errorf("%w: %w", errGarbled, err)
	}
	return string(text[:len(text)-1]), nil
}

// remark reads the next remark, if that begins with word.
func (r report) remark(word string) (text string, found bool) {
	if next, _ := r.Peek(len(word) + 1); string(next) != word+" " {
		return "", false
	}
	text, err := r.field(0)
	return strings.TrimPrefix(text, word+" "), err == nil
}

var modes = map[string]fs.FileMode{"000000": 0, "100644": 0o666, "100755": 0o777, "120000": fs.ModeSymlink}

// section reads up to a section's contents. Its names are put under prefix.
func (r report) section(want, prefix string) (tree string, changes []change, err error) {
	line, err := r.field('\n')
	tree, found := strings.CutPrefix(line, want+" ")
	if err != nil || !found || !git.IsID(tree) {
		return "", nil, errGarbled
	}
	for size := 0; size <= maxListing; {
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
		changes = append(changes, change{
			name: path.Join(prefix, name), mode: mode, deleted: mode == 0,
			before: version{fields[0][1:], fields[2]}, after: version{fields[1], fields[3]},
		})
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
