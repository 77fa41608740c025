package guest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/frame"
)

// Parts is how one command's input and output travel as files. The guest removes
// them, and only a few exist at a time.
type Parts struct {
	// Prefix starts the path of each, and is the command's alone.
	Prefix string
	Upload func(ctx context.Context, path string, data []byte) error
	// Download fills data, whose size is the file's.
	Download func(ctx context.Context, path string, data []byte) error
}

func (c *call) feedParts(ctx context.Context, stdin io.Reader) error {
	var part bytes.Buffer
	for n := 0; ; n++ {
		part.Reset()
		size, err := part.ReadFrom(io.LimitReader(stdin, frame.MaxPart))
		if c.finished() {
			return nil
		}
		if err != nil {
			return err
		}
		t, payload := frame.Stdin, part.Bytes()
		if size > frame.MaxData {
			if err := c.parts.Upload(ctx, frame.PartName(c.parts.Prefix, frame.StdinPart, n), payload); err != nil && !c.finished() {
				return err
			}
			t, payload = frame.StdinPart, frame.Number(frame.StdinPart, c.stream, uint32(size)).Payload
		}
		if size > 0 && !c.sendInput(t, payload) {
			return nil
		}
		if size < frame.MaxPart {
			c.sendInput(frame.StdinEnd, nil)
			return nil
		}
	}
}

// fetchedPart is the latest part of a command's output.
type fetchedPart struct {
	count int
	data  []byte
}

func (p *fetchedPart) next(ctx context.Context, parts Parts, f frame.Frame) error {
	size, err := f.Number()
	if err != nil || size > frame.MaxPart || parts.Prefix == "" {
		return errors.New("the guest offered a part that is too large, or was not asked for")
	}
	name := frame.PartName(parts.Prefix, frame.StdoutPart, p.count)
	p.count++
	p.data = slices.Grow(p.data[:0], int(size))[:size]
	return parts.Download(ctx, name, p.data)
}
