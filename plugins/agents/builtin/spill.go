package builtin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

const (
	readResultTool = "read_result"
	// spillMark joins a session's id and a result's, to name that result's log.
	spillMark = "."

	maxResultBytes = 30_000
	maxSpillBytes  = 16 << 20
	// noteBytes is room for the words around a page or in a gap.
	noteBytes = 160
)

var validSpill = regexp.MustCompile(`^[0-9a-f]{12}$`)

// resultLimit is the most bytes of one result that the model is shown at once.
func (s *Session) resultLimit() int { return min(maxResultBytes, s.agent.model.Budget()/2) }

// fit returns both ends of a text that is over the limit, and keeps the whole for read_result.
func (s *Session) fit(ctx context.Context, text string, limit int) (string, error) {
	if len(text) <= limit {
		return text, nil
	}
	if s.tool(readResultTool) == nil {
		return withGap(text, limit, ""), nil
	}
	text = withGap(text, maxSpillBytes, "")
	// Named by its content, so that compaction gives the same words each time.
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:12]
	s.spilling.Lock()
	defer s.spilling.Unlock()
	_, err := s.spilled(ctx, id)
	if errors.Is(err, ErrNoSession) {
		log := s.id + spillMark + id
		err = s.agent.options.Storage.Append(ctx, log, []Event{{Seq: 1, Session: log, Kind: KindSpill, Time: time.Now().UTC(), Version: formatVersion, Text: text}})
	}
	if err != nil {
		return "", fmt.Errorf("storing a long result: %w", err)
	}
	return withGap(text, limit, id), nil
}

func (s *Session) spilled(ctx context.Context, id string) (string, error) {
	if !validSpill.MatchString(id) {
		return "", ErrNoSession
	}
	events, err := s.agent.options.Storage.Load(ctx, s.id+spillMark+id)
	if err != nil {
		return "", err
	}
	if len(events) == 0 {
		return "", ErrNoSession
	}
	return events[0].Text, nil
}

type page struct {
	ID     string `json:"id"`
	Offset int    `json:"offset,omitempty" jsonschema:"the byte to start at"`
}

func (s *Session) readResult() tools.Tool {
	tool := tools.New(readResultTool, "Read a page of a text that was too long to be shown whole.", func(ctx context.Context, p page) (string, error) {
		text, err := s.spilled(ctx, p.ID)
		switch {
		case errors.Is(err, ErrNoSession):
			return "", fmt.Errorf("there is no text with the id %.40q: give one from a note that bytes were left out", p.ID)
		case err != nil:
			return "", err
		case p.Offset < 0 || p.Offset >= len(text):
			return "", fmt.Errorf("the offset must be from 0 to %d", len(text)-1)
		}
		from := boundary(text, p.Offset)
		to := boundary(text, from+s.resultLimit()-noteBytes)
		if to == len(text) {
			return text[from:] + "\n[the end]", nil
		}
		return fmt.Sprintf("%s\n[%d bytes follow: go on at offset %d]", text[from:to], len(text)-to, to), nil
	})
	tool.Parallel = true
	return tool
}

// withGap keeps both ends of a text. The note between them says how much is left out, and
// names its spill if it has one.
func withGap(text string, limit int, spill string) string {
	if len(text) <= limit {
		return text
	}
	half := max(0, limit-noteBytes) / 2
	from, to := boundary(text, half), boundary(text, len(text)-half)
	if spill != "" {
		spill = fmt.Sprintf(": call %s with id %q and offset %d", readResultTool, spill, from)
	}
	return fmt.Sprintf("%s\n[%d bytes left out%s]\n%s", text[:from], to-from, spill, text[to:])
}
