package mounts

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// gitSpellings are all the names that APFS takes for .git.
var gitSpellings = []string{".git", ".giT", ".gIt", ".gIT", ".Git", ".GiT", ".GIt", ".GIT"}

// Spellings lists the places at which to mount a cover on a file. A Mac's disk
// usually ignores case, and Linux then sees each spelling of a file's name as another
// link to it, which a mount on one does not cover.
func (l Layout) Spellings(target string) ([]string, error) {
	under, rel, onHost := l.Enclosing(target)
	covered := filepath.Join(under.Host, rel)
	if !onHost || under.ReadOnly || !AnswersTo(filepath.Dir(covered), filepath.Base(covered)) {
		return []string{target}, nil
	}
	if path.Base(target) != ".git" {
		return nil, sdk.Failf(sdk.FailureInvalid,
			"a container cannot keep an agent from %q, since its disk ignores case; use --strategy merge-to-head, or a case-sensitive volume", covered)
	}
	var places []string
	for _, name := range gitSpellings {
		places = append(places, path.Join(path.Dir(target), name))
	}
	return places, nil
}

// AnswersTo reports whether a path under dir is also reached in the other case.
func AnswersTo(dir, rel string) bool {
	one, err := os.Lstat(filepath.Join(dir, rel))
	if err != nil || OtherCase(rel) == rel {
		return false
	}
	other, err := os.Lstat(filepath.Join(dir, OtherCase(rel)))
	return err == nil && os.SameFile(one, other)
}

// OtherCase swaps the case of each letter.
func OtherCase(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsUpper(r) {
			return unicode.ToLower(r)
		}
		return unicode.ToUpper(r)
	}, name)
}
