// Package frame is the wire between a host and the guest: typed frames on
// numbered streams, with a credit window for each direction of each stream.
//
// It is linked into the guest, so it imports nothing that could need libc.
package frame

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"sync"
)

// Type says what a frame's payload is. Both ends skip a type that they do not
// know, so new ones can be added without a new [Version].
type Type uint8

// From the guest.
const (
	Hello  Type = 1 // first of all, on stream 0; see [Greeting]
	Stdout Type = 2 // bytes, within the window
	Stderr Type = 3 // bytes, within the same window
	Exit   Type = 4 // a number; the stream's last frame
)

// From the host.
const (
	Start    Type = 5 // a [Command]; opens a stream
	Stdin    Type = 6 // bytes, within the window
	StdinEnd Type = 7 // empty, within the window
	Signal   Type = 8 // a Linux signal's number
	Resize   Type = 9 // a number; see [Size]
)

// Credit comes from either end, and is a number: so much of the window is free again.
const Credit Type = 10

// A part is a file in the sandbox that stands for a stretch of a stream; see
// [Command.Parts]. The payload is its size, and it is within the window.
const (
	StdinPart  Type = 11
	StdoutPart Type = 12
)

// Shortage comes from the guest before a command's Exit, and is a number: the sum of
// what the sandbox ran out of meanwhile.
const Shortage Type = 19

// What a sandbox can run out of.
const (
	OutOfMemory = 1 << iota
	OutOfProcesses
)

const (
	// MaxPart bounds a part.
	MaxPart = 4 << 20
	// MaxData bounds the payload of every frame but Start.
	MaxData = 64 << 10
	// MaxStart bounds a command's arguments and environment together.
	MaxStart = 4 << 20

	headerSize = 9 // type, stream, length
)

// Frame is one message.
type Frame struct {
	Type    Type
	Stream  uint32
	Payload []byte
}

// Number returns a frame whose payload is n.
func Number(t Type, stream, n uint32) Frame {
	return Frame{Type: t, Stream: stream, Payload: binary.BigEndian.AppendUint32(nil, n)}
}

// Number reads the payload of a frame made by [Number].
func (f Frame) Number() (uint32, error) {
	if len(f.Payload) != 4 {
		return 0, fmt.Errorf("a frame of type %d has %d bytes in place of a number", f.Type, len(f.Payload))
	}
	return binary.BigEndian.Uint32(f.Payload), nil
}

func (f Frame) appendTo(b []byte) []byte {
	b = append(b, byte(f.Type))
	b = binary.BigEndian.AppendUint32(b, f.Stream)
	b = binary.BigEndian.AppendUint32(b, uint32(len(f.Payload)))
	return append(b, f.Payload...)
}

func parseHeader(header []byte) (f Frame, length uint32) {
	return Frame{Type: Type(header[0]), Stream: binary.BigEndian.Uint32(header[1:])}, binary.BigEndian.Uint32(header[5:])
}

// Reader reads frames from a peer that it does not trust.
type Reader struct {
	source *bufio.Reader
	limit  uint32
	header [headerSize]byte
	buffer []byte
}

// NewReader returns a Reader that refuses payloads above limit.
func NewReader(source io.Reader, limit uint32) *Reader {
	return &Reader{source: bufio.NewReader(source), limit: limit}
}

// Next returns a frame whose payload is valid until the next call. The error is
// io.EOF only between frames.
func (r *Reader) Next() (Frame, error) {
	if _, err := io.ReadFull(r.source, r.header[:]); err != nil {
		return Frame{}, err
	}
	f, length := parseHeader(r.header[:])
	if length > r.limit {
		// Most likely this is text from whatever ran in place of the guest.
		rest, _ := r.source.Peek(min(r.source.Buffered(), 200))
		return Frame{}, fmt.Errorf("not a frame of at most %d bytes: %q", r.limit, string(r.header[:])+string(rest))
	}
	if int(length) > len(r.buffer) {
		r.buffer = make([]byte, max(length, min(r.limit, 2*uint32(len(r.buffer)))))
	}
	f.Payload = r.buffer[:length]
	if _, err := io.ReadFull(r.source, f.Payload); err == io.EOF {
		return Frame{}, io.ErrUnexpectedEOF
	} else if err != nil {
		return Frame{}, err
	}
	return f, nil
}

// Writer writes whole frames. It is safe for concurrent use.
type Writer struct {
	mu     sync.Mutex
	sink   io.Writer
	buffer []byte
}

// NewWriter returns a Writer that makes one write to sink for each frame.
func NewWriter(sink io.Writer) *Writer { return &Writer{sink: sink} }

// Send writes f, and does not keep its payload.
func (w *Writer) Send(f Frame) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.buffer = f.appendTo(w.buffer[:0])
	_, err := w.sink.Write(w.buffer)
	return err
}
