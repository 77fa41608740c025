package scriptedmodel

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"
)

// prefix follows a request block by block, for the cache and for the signatures of thinking.
type prefix struct {
	blocks []block
	// bound is a digest of all the blocks but those of thinking.
	bound string
}

type block struct {
	// digest and size are of the request up to the block's end.
	digest string
	size   int
	marked bool
}

func (p *prefix) add(content string, marked, thinking bool) {
	var last block
	if len(p.blocks) > 0 {
		last = p.blocks[len(p.blocks)-1]
	}
	p.blocks = append(p.blocks, block{digest(last.digest, content), last.size + len(content), marked})
	if !thinking {
		p.bound = digest(p.bound, content)
	}
}

func (p *prefix) tokens() int {
	if len(p.blocks) == 0 {
		return 0
	}
	return p.blocks[len(p.blocks)-1].size / bytesPerToken
}

func digest(texts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(texts, "\x00"))))
}

// cache stores the request up to each mark, and returns the tokens of the longest
// stored prefix that ends within twenty blocks before one.
func (d *Dialogue) cache(p *prefix) (tokens int) {
	const lookBack = 20
	d.mu.Lock()
	defer d.mu.Unlock()
	stored := map[string]bool{}
	for i, mark := range p.blocks {
		if !mark.marked {
			continue
		}
		stored[mark.digest] = true
		for _, b := range p.blocks[max(0, i+1-lookBack) : i+1] {
			if d.cached[b.digest] {
				tokens = max(tokens, b.size/bytesPerToken)
			}
		}
	}
	if d.cached == nil {
		d.cached = map[string]bool{}
	}
	maps.Copy(d.cached, stored)
	return tokens
}
