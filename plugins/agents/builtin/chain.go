package builtin

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
)

const (
	chainVersion = 1
	maxLinkBytes = 256 << 20
)

// Chain is a [Sink] that writes a line of JSON for each event, with a hash that covers
// all before it. It is safe for concurrent use.
type Chain struct {
	mu   sync.Mutex
	to   io.Writer
	head string
	err  error
}

type link struct {
	Version int             `json:"version"`
	Hash    string          `json:"hash"`
	Event   json.RawMessage `json:"event"`
}

func linkHash(previous string, event []byte) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(append([]byte(previous), event...)))
}

// NewChain starts a chain if head is empty, and otherwise continues the one for which
// [VerifyChain] returned that.
func NewChain(to io.Writer, head string) *Chain { return &Chain{to: to, head: head} }

// WriteEvent implements [Sink]. After one failure it always fails, since the chain has a gap.
func (c *Chain) WriteEvent(event Event) error {
	encoded, err := json.Marshal(event)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return c.err
	}
	hash := linkHash(c.head, encoded)
	if err := json.NewEncoder(c.to).Encode(link{chainVersion, hash, encoded}); err != nil {
		c.err = fmt.Errorf("writing the chain of events: %w", err)
		return c.err
	}
	c.head = hash
	return nil
}

// Head is the last hash. Keep it where the chain's writer cannot: only that shows a chain
// that was cut short, or written anew.
func (c *Chain) Head() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.head
}

// VerifyChain returns a chain's head, or names the first line that was changed, added or moved.
func VerifyChain(from io.Reader) (head string, err error) {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, maxLinkBytes)
	for number := 1; lines.Scan(); number++ {
		text := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(text) == 0 {
			continue
		}
		var l link
		if err := json.Unmarshal(text, &l); err == nil && l.Version > chainVersion {
			return "", fmt.Errorf("line %d of the chain is of version %d, and this Sandcastle reads up to %d: update it", number, l.Version, chainVersion)
		} else if head = linkHash(head, l.Event); err != nil || l.Hash != head {
			return "", fmt.Errorf("the chain is broken at line %d", number)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return "", fmt.Errorf("a line of the chain is longer than the limit of %d MiB", maxLinkBytes>>20)
	}
	return head, lines.Err()
}
