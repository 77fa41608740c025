package completion

// A node is an index into a trie. 0 is the root, and as a result means none.
type node int32

// A trie is a set of strings of letters.
type trie []trieNode

type trieNode struct {
	letter              rune
	firstChild, sibling node
	ends                bool
}

func newTrie() trie { return make(trie, 1) }

func (t trie) child(parent node, letter rune) node {
	at := t[parent].firstChild
	for at != 0 && t[at].letter != letter {
		at = t[at].sibling
	}
	return at
}

func (t trie) ends(at node) bool { return t[at].ends }

func (t *trie) add(letters []rune) {
	var at node
	for _, letter := range letters {
		next := t.child(at, letter)
		if next == 0 {
			next = node(len(*t))
			*t = append(*t, trieNode{letter: letter, sibling: (*t)[at].firstChild})
			(*t)[at].firstChild = next
		}
		at = next
	}
	(*t)[at].ends = at != 0
}
