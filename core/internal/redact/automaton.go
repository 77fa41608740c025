package redact

// An automaton finds all patterns in one pass, by Aho-Corasick. It is sparse,
// so that its size follows the patterns', and fast because most text is
// skipped without entering it.
type automaton struct {
	nodes []node // nodes[0] is the start
	roots [256]int32
	// pairs has a bit for each two bytes with which a match can begin.
	pairs [1 << 16 / 64]uint64
}

type node struct {
	label               byte
	firstChild, sibling int32
	fallback            int32 // the node of the longest proper suffix
	match               int32 // the length of the longest pattern that ends here
	open                int32 // the length of the longest suffix that can still grow into one
}

func newAutomaton(patterns []string) *automaton {
	a := &automaton{nodes: make([]node, 1)}
	for _, pattern := range patterns {
		a.add(pattern)
	}
	// Breadth first, since a node depends on shallower ones.
	for queue := []int32{0}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		for at := a.nodes[parent].firstChild; at != 0; at = a.nodes[at].sibling {
			n := &a.nodes[at]
			if parent == 0 {
				a.roots[n.label] = at
			} else {
				n.fallback = a.step(a.nodes[parent].fallback, n.label)
			}
			n.match = max(n.match, a.nodes[n.fallback].match)
			n.open = max(n.open, a.nodes[n.fallback].open)
			queue = append(queue, at)
		}
	}
	return a
}

func (a *automaton) add(pattern string) {
	var at int32
	for i := range len(pattern) {
		a.nodes[at].open = int32(i)
		next := a.child(at, pattern[i])
		if next == 0 {
			next = int32(len(a.nodes))
			a.nodes = append(a.nodes, node{label: pattern[i], sibling: a.nodes[at].firstChild})
			a.nodes[at].firstChild = next
		}
		at = next
	}
	a.nodes[at].match = int32(len(pattern))

	for second := range 256 {
		if len(pattern) == 1 || pattern[1] == byte(second) {
			pair := int(pattern[0]) | second<<8
			a.pairs[pair/64] |= 1 << (pair % 64)
		}
	}
}

func (a *automaton) child(parent int32, label byte) int32 {
	at := a.nodes[parent].firstChild
	for at != 0 && a.nodes[at].label != label {
		at = a.nodes[at].sibling
	}
	return at
}

func (a *automaton) step(at int32, c byte) int32 {
	for ; at != 0; at = a.nodes[at].fallback {
		if next := a.child(at, c); next != 0 {
			return next
		}
	}
	return a.roots[c]
}

// skip returns the first index from i on at which a match might begin.
func (a *automaton) skip(text string, i int) int {
	for ; i+1 < len(text); i++ {
		if pair := uint16(text[i]) | uint16(text[i+1])<<8; a.pairs[pair/64]&(1<<(pair%64)) != 0 {
			break
		}
	}
	return i
}
