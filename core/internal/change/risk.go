package change

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/diff"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

const (
	maxDetails = 20
	maxName    = 120
	// maxMarks is how many different tests, and how many skips, a scan tells apart.
	maxMarks = 200_000
)

// mark is a test's name, or a line that skips one, in a file.
type mark struct{ path, text string }

// tally has how much more often each mark occurs than before.
type tally map[mark]int

// beyond returns the marks that have changed in the direction of sign, less those that
// have only moved to another file.
func (t tally) beyond(sign int) (marks []mark) {
	net := map[string]int{}
	for m, n := range t {
		net[m.text] += n
	}
	for _, m := range slices.SortedFunc(maps.Keys(t), func(a, b mark) int { return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.text, b.text)) }) {
		if t[m]*sign > 0 && net[m.text]*sign > 0 {
			marks = append(marks, m)
		}
	}
	return marks
}

func (t tally) add(path string, text []byte, sign int) {
	if m := (mark{path, printable.Line(string(text), maxName)}); len(t) < maxMarks || t[m] != 0 {
		t[m] += sign
	}
}

// scan looks at the changed lines of test files.
type scan struct {
	tests, skips tally
	// path is empty while the current file can have no tests.
	path string
	// named has the files in which a test's name was found.
	named map[string]bool
}

func (s *scan) begin(file diff.File) {
	if s.tests == nil {
		s.tests, s.skips, s.named = tally{}, tally{}, map[string]bool{}
	}
	if s.path = ""; isTestFile(file.Path) || path.Ext(file.Path) == ".rs" { // Rust has its tests beside the code.
		s.path = file.Path
	}
}

func (s *scan) line(text []byte, sign int) {
	if s.path == "" {
		return
	}
	text = bytes.TrimSpace(text)
	if groups := testStart().FindSubmatch(text); groups != nil {
		s.tests.add(s.path, bytes.Join(groups[1:], nil), sign)
		s.named[s.path] = true
	}
	if isSkip(string(text)) {
		s.skips.add(s.path, text, sign)
	}
}

func (s *scan) risks(files []diff.File) (risks []diff.Risk) {
	details := map[diff.RiskKind][]string{}
	note := func(kind diff.RiskKind, applies bool, detail string) {
		if applies {
			details[kind] = append(details[kind], detail)
		}
	}
	for _, file := range files {
		old := cmp.Or(file.OldPath, file.Path)
		note(diff.RiskTestsDeleted, file.Status == diff.Deleted && isTestFile(old) && !s.named[old], old)
		note(diff.RiskTestsDeleted, file.Status == diff.Renamed && testiness(file.Path) < testiness(old), old+", renamed to "+file.Path)
		note(diff.RiskCIChanged, isCIFile(old) || isCIFile(file.Path), file.Path)
		note(diff.RiskLockFileChanged, isLockFile(old) || isLockFile(file.Path), file.Path)
	}
	for _, m := range s.tests.beyond(-1) {
		note(diff.RiskTestsDeleted, true, m.path+": "+m.text)
	}
	for _, m := range s.skips.beyond(+1) {
		note(diff.RiskTestsSkipped, true, m.path+": "+m.text)
	}
	for _, kind := range []diff.RiskKind{diff.RiskTestsDeleted, diff.RiskTestsSkipped, diff.RiskCIChanged, diff.RiskLockFileChanged} {
		if all := details[kind]; len(all) > maxDetails {
			risks = append(risks, diff.Risk{Kind: kind, Details: append(slices.Clone(all[:maxDetails]), fmt.Sprintf("and %d more", len(all)-maxDetails))})
		} else if len(all) > 0 {
			risks = append(risks, diff.Risk{Kind: kind, Details: all})
		}
	}
	return risks
}

func isTestFile(name string) bool { return testiness(name) > 0 }

// testiness is highest for a file that a test runner would pick up by its name.
func testiness(name string) int {
	switch {
	case testName().MatchString(path.Base(name)):
		return 2
	case slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(folder string) bool { return slices.Contains(testFolders, strings.ToLower(folder)) }):
		return 1
	}
	return 0
}

func isCIFile(name string) bool {
	return slices.Contains(ciFiles, path.Base(name)) || slices.ContainsFunc(ciFolders, func(folder string) bool { return strings.HasPrefix(name, folder) })
}

func isLockFile(name string) bool {
	return slices.Contains([]string{".lock", ".lockb", ".lockfile"}, path.Ext(name)) || slices.Contains(lockFiles, path.Base(name))
}
