package mcpserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

const (
	// pageBytes stays under what clients pass on to a model.
	pageBytes = 32 << 10
	maxFiles  = 100
)

type diffInput struct {
	Run    string `json:"run_id" jsonschema:"the run's id, or its beginning"`
	Offset int    `json:"offset,omitempty" jsonschema:"the byte of the patch to start at, as the page before gave it"`
}

func (r *runs) diff(ctx context.Context, in diffInput) (string, error) {
	if in.Offset < 0 {
		return "", errors.New("the offset cannot be negative")
	}
	patch := &page{start: in.Offset}
	diff, err := r.Records.Diff(ctx, in.Run, patch)
	switch {
	case err != nil:
		return "", withHint(err)
	case len(diff.Files) == 0:
		return "The run has changed nothing.", nil
	case in.Offset >= patch.size:
		return "", fmt.Errorf("the patch has only %d bytes: give a lower offset", patch.size)
	}
	var text strings.Builder
	if in.Offset == 0 {
		summarize(&text, diff)
	}
	shown := patch.whole()
	text.WriteString(strings.ToValidUTF8(string(shown), "\uFFFD"))
	if next := in.Offset + len(shown); next < patch.size {
		fmt.Fprintf(&text, "\n[%d more bytes: call again with offset %d]", patch.size-next, next)
	}
	return text.String(), nil
}

func summarize(text *strings.Builder, diff *core.RunDiff) {
	files, more := first(maxFiles, diff.Files)
	for _, file := range files {
		counts := fmt.Sprintf("+%d -%d", file.Added, file.Deleted)
		if file.Binary {
			counts = "binary"
		}
		fmt.Fprintln(text, printable.Ends(fmt.Sprintf("%q", file.Path), maxLabelBytes), counts)
	}
	if more > 0 {
		fmt.Fprintf(text, "and %d more files\n", more)
	}
	if diff.Uncommitted {
		text.WriteString("This includes edits that are not committed.\n")
	}
	text.WriteString("\n")
}

// page keeps a part of what is written to it, and counts all.
type page struct {
	start, size int
	kept        []byte
}

func (p *page) Write(data []byte) (int, error) {
	rest := data[min(len(data), max(0, p.start-p.size)):]
	p.kept = append(p.kept, rest[:min(len(rest), pageBytes-len(p.kept))]...)
	p.size += len(data)
	return len(data), nil
}

// whole ends at the end of a line, or in a very long one, of a character.
func (p *page) whole() []byte {
	if p.start+len(p.kept) == p.size {
		return p.kept
	}
	if end := bytes.LastIndexByte(p.kept, '\n'); end >= 0 {
		return p.kept[:end+1]
	}
	end := len(p.kept) - 1
	for end > len(p.kept)-utf8.UTFMax && !utf8.RuneStart(p.kept[end]) {
		end--
	}
	return p.kept[:end]
}
