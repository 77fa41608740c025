// Package lines makes a reliable stream of bytes out of a channel that carries
// only lines of text, and that may lose, repeat, cut or replay them. Each line
// says where its bytes belong, and each end keeps what the other has not confirmed.
//
// It is linked into the guest, so it imports nothing that could need libc.
package lines

import (
	"bufio"
	"io"
	"sync"
	"time"
)

const (
	// MaxBatch bounds what [Link.Take] returns.
	MaxBatch = 8 * MaxLine
	// maxKept is far above what the windows of the frames let an honest peer owe.
	maxKept = 32 << 20
	// pulses is how many signs of life an end gives in the other's patience.
	pulses = 8
)

// Link is one end. Its user reads and writes; its carrier sends what Take returns,
// and hands what comes to Receive.
type Link struct {
	side     Side
	reader   *io.PipeReader
	incoming *io.PipeWriter

	mu      sync.Mutex
	changed sync.Cond
	kept    []byte // written, from confirmed on
	// Offsets in what this end writes, and then in what it reads.
	confirmed, sent, received uint64
	flags                     byte // for the next line
	due                       bool // a line is, even with no data
	asked                     bool // for what follows received, since the last pulse
	closed                    bool
}

// New returns an end whose peer gives up on it after so long a silence.
func New(side Side, patience time.Duration) *Link {
	l := &Link{side: side}
	l.changed.L = &l.mu
	l.reader, l.incoming = io.Pipe()
	l.pulse(patience / pulses)
	return l
}

// pulse also shows the peer if the last lines were lost, and lets this end ask again.
func (l *Link) pulse(every time.Duration) {
	time.AfterFunc(every, func() {
		l.update(func() {
			l.due, l.asked = true, false
			if !l.closed {
				l.pulse(every)
			}
		})
	})
}

func (l *Link) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.changed.Broadcast()
}

func (l *Link) Read(p []byte) (int, error) { return l.reader.Read(p) }

// Write does not wait for the carrier.
func (l *Link) Write(p []byte) (n int, err error) {
	l.update(func() {
		for len(l.kept) > maxKept && !l.closed {
			l.changed.Wait()
		}
		if l.closed {
			err = io.ErrClosedPipe
			return
		}
		l.kept, n = append(l.kept, p...), len(p)
	})
	return n, err
}

// Close ends Read at both ends, and drops what is not yet sent.
func (l *Link) Close() error {
	l.update(func() { l.closed = true })
	return l.incoming.Close()
}

// AskAgain has the peer repeat what may have been missed.
func (l *Link) AskAgain() { l.update(l.askAgain) }

func (l *Link) askAgain() {
	l.flags |= flagAgain
	l.due, l.asked = true, true
}

// Wait returns when there is something to Take.
func (l *Link) Wait() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for !l.due && !l.closed && len(l.unsent()) == 0 {
		l.changed.Wait()
	}
}

func (l *Link) unsent() []byte { return l.kept[l.sent-l.confirmed:] }

// Take returns one or more whole lines, which are safe to send twice. After Close
// they are the last.
func (l *Link) Take() (text []byte, last bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return line{flags: flagEnd}.appendTo(nil, l.side), true
	}
	for more := true; more; more = len(l.unsent()) > 0 && len(text)+MaxLine <= MaxBatch {
		data := l.unsent()
		data = data[:min(len(data), maxData)]
		text = line{l.flags, l.sent, l.received, data}.appendTo(text, l.side)
		l.sent += uint64(len(data))
		l.flags, l.due = 0, false
	}
	return text, false
}

// Receive takes the peer's lines from source until that ends, and returns why. It
// calls heard for each, with whether this end is then up to date, and other for
// any text that is not a line.
func (l *Link) Receive(source io.Reader, heard func(current bool), other func(text []byte)) error {
	in := bufio.NewReaderSize(source, 2*MaxLine)
	for {
		text, err := in.ReadSlice('\n')
		if got, ok := parse(text, l.side.other()); ok {
			heard(l.accept(got))
		} else if len(text) > 0 && text[0] != byte(Host) && text[0] != byte(Guest) {
			other(text)
		}
		if err != nil && err != bufio.ErrBufferFull { //nolint:errorlint // It is never wrapped.
			return err
		}
	}
}

func (l *Link) accept(got line) (current bool) {
	if got.flags&flagEnd != 0 {
		_ = l.Close()
		return true
	}
	var fresh []byte
	l.update(func() {
		if got.received > l.confirmed && got.received-l.confirmed <= uint64(len(l.kept)) {
			l.kept = l.kept[got.received-l.confirmed:]
			l.confirmed, l.sent = got.received, max(l.sent, got.received)
		}
		if got.flags&flagAgain != 0 {
			l.sent = l.confirmed
		}
		if got.offset > l.received {
			if !l.asked {
				l.askAgain()
			}
		} else if had := l.received - got.offset; had < uint64(len(got.data)) {
			fresh = got.data[had:]
			l.received += uint64(len(fresh))
			l.asked = false
		}
		current = got.offset+uint64(len(got.data)) == l.received
	})
	if len(fresh) > 0 {
		_, _ = l.incoming.Write(fresh) // It fails only after Close.
	}
	return current
}
