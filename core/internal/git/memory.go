package git

import (
	"slices"
	"sync"
)

// memory has git's last answers about commits, which never change. Collecting and
// merging ask the same questions, and each would start git again. The views of a
// repository share one.
type memory struct {
	mu sync.Mutex
	// tip is known to contain the roots.
	tip   string
	roots []string
	// changes are those of diff.
	diff    Diff
	changes []Change
}

func (m *memory) noteRoots(tip string, roots []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tip, m.roots = tip, slices.Clone(roots)
}

func (m *memory) contains(tip, commit string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return tip == m.tip && slices.Contains(m.roots, commit)
}

func (m *memory) noteChanges(diff Diff, changes []Change) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.diff, m.changes = diff, slices.Clone(changes)
}

func (m *memory) changesOf(diff Diff) ([]Change, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if diff != m.diff {
		return nil, false
	}
	return slices.Clone(m.changes), true
}
