package provider

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// gitSpellings are all the names that APFS takes for .git.
var gitSpellings = []string{".git", ".giT", ".gIt", ".gIT", ".Git", ".GiT", ".GIt", ".GIT"}

// spellings lists the places at which to mount a cover on a file. A Mac's disk
// usually ignores case, and Linux then sees each spelling of a file's name as another
// link to it, which a mount on one does not cover.
func spellings(layout mounts.Layout, target string) ([]string, error) {
	under, rel, onHost := layout.Enclosing(target)
	covered := filepath.Join(under.Host, rel)
	if !onHost || under.ReadOnly || !answersTo(filepath.Dir(covered), filepath.Base(covered)) {
		return []string{target}, nil
	}
	if path.Base(target) != ".git" {
		return nil, sdk.Failf(sdk.FailureInvalid,
			"the apple sandbox cannot keep an agent from %q, since its disk ignores case; use --strategy merge-to-head, or a case-sensitive volume", covered)
	}
	var places []string
	for _, name := range gitSpellings {
		places = append(places, path.Join(path.Dir(target), name))
	}
	return places, nil
}

// answersTo reports whether a path under dir is also reached in the other case.
func answersTo(dir, rel string) bool {
	one, err := os.Lstat(filepath.Join(dir, rel))
	if err != nil || otherCase(rel) == rel {
		return false
	}
	other, err := os.Lstat(filepath.Join(dir, otherCase(rel)))
	return err == nil && os.SameFile(one, other)
}

func otherCase(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsUpper(r) {
			return unicode.ToLower(r)
		}
		return unicode.ToUpper(r)
	}, name)
}
