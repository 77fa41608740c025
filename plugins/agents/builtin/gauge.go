package builtin

import "github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/model"

const (
	// Until an endpoint has counted a request, a token is taken to be three bytes. Its count
	// is believed only so far, since some servers cut a prompt short and count the rest.
	usualBytesPerToken = 3
	mostBytesPerToken  = 4
	// partBytes stands for the markup around each part.
	partBytes = 32
)

// gauge knows how large a request may be.
type gauge struct {
	budget        int
	bytesPerToken float64
	// ceiling is below the size of a request that overflowed, if one has.
	ceiling int
}

func newGauge(budget int) gauge { return gauge{budget: budget, bytesPerToken: usualBytesPerToken} }

// limit is in bytes.
func (g *gauge) limit() int {
	limit := int(float64(g.budget) * g.bytesPerToken)
	if g.ceiling > 0 {
		return min(limit, g.ceiling)
	}
	return limit
}

func (g *gauge) full(size int) bool  { return size > g.limit()/10*9 }
func (g *gauge) tokens(size int) int { return int(float64(size) / g.bytesPerToken) }
func (g *gauge) overflowed(size int) { g.ceiling = size / 4 * 3 }

func (g *gauge) measure(size int, tokens int64) {
	if tokens > 0 {
		g.bytesPerToken = min(max(float64(size)/float64(tokens), 1), mostBytesPerToken)
	}
}

func sizeOf(messages ...model.Message) (size int) {
	for _, message := range messages {
		for _, part := range message.Parts {
			size += partBytes + len(part.ID) + len(part.Name) + max(len(part.Text), len(part.Seal))
		}
	}
	return size
}

func (s *Session) requestSize() int { return s.size() + sizeOf(s.messages()...) }
