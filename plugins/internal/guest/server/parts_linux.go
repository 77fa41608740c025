package server

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/frame"
)

// parts turns the files that a command's input and output travel in to and from
// its streams.
type parts struct {
	*command
	held []byte // output that does not yet fill a part
	sent int
}

// unpack replaces each part among frames by what it holds.
func (p *parts) unpack(frames iter.Seq[frame.Frame]) iter.Seq[frame.Frame] {
	return func(yield func(frame.Frame) bool) {
		n := 0
		for f := range frames {
			if f.Type == frame.StdinPart {
				data, err := takePart(frame.PartName(p.spec.Parts, f.Type, n), f)
				if err != nil {
					// An end of input would pass what came so far off as the whole.
					p.emit(frame.Stderr, fmt.Appendf(nil, "a part of the input was lost: %v\n", err))
					offer(p.killed, struct{}{})
					return
				}
				f.Type, f.Payload = frame.Stdin, data
				n++
			}
			if !yield(f) {
				return
			}
		}
	}
}

func takePart(name string, f frame.Frame) ([]byte, error) {
	defer os.Remove(name)
	data, err := os.ReadFile(name)
	if size, _ := f.Number(); err == nil && len(data) != int(size) {
		err = fmt.Errorf("%s has %d bytes of %d", name, len(data), size)
	}
	return data, err
}

// pack is emit, with standard output gathered into parts.
func (p *parts) pack(t frame.Type, data []byte) {
	if t != frame.Stdout {
		p.emit(t, data)
		return
	}
	if len(p.held)+len(data) > frame.MaxPart {
		p.flush()
	}
	p.held = append(p.held, data...)
}

func (p *parts) flush() {
	data := p.held
	p.held = p.held[:0]
	if len(data) > frame.MaxData && p.sendPart(data) {
		return
	}
	// The stream is slower, but needs no room on the disk.
	for chunk := range slices.Chunk(data, frame.MaxData) {
		p.emit(frame.Stdout, chunk)
	}
}

func (p *parts) sendPart(data []byte) bool {
	f := frame.Number(frame.StdoutPart, p.stream, uint32(len(data)))
	if !p.output.Reserve(f) {
		return true // The command was killed.
	}
	if os.WriteFile(frame.PartName(p.spec.Parts, f.Type, p.sent), data, 0o644) != nil {
		p.output.Cancel(f)
		return false
	}
	p.sent++
	p.send(f)
	return true
}

// finish sends the rest, and removes the files once the host has them.
func (p *parts) finish() {
	p.flush()
	if p.sent > 0 {
		p.output.Settle()
	}
	left, _ := filepath.Glob(p.spec.Parts + ".*")
	for _, name := range left {
		_ = os.Remove(name)
	}
}
