package frame

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// Version changes only when a host and a guest can no longer work together.
const Version = 1

const magic = "sandcastle-guest"

// featureTunnels is a bit of the byte after the version.
const featureTunnels = 1

// Greeting returns the guest's first frame. What it can do beyond running commands
// is declared in bytes after the version, and a host skips those that it does not know.
func Greeting() Frame {
	return Frame{Type: Hello, Payload: append(binary.BigEndian.AppendUint32([]byte(magic), Version), featureTunnels)}
}

// OffersTunnels reads a greeting.
func OffersTunnels(f Frame) bool {
	const at = len(magic) + 4
	return len(f.Payload) > at && f.Payload[at]&featureTunnels != 0
}

// CheckGreeting fails unless f comes from a guest that this host can work with.
func CheckGreeting(f Frame) error {
	rest, ok := bytes.CutPrefix(f.Payload, []byte(magic))
	if f.Type != Hello || !ok || len(rest) < 4 {
		return errors.New("its first words were not a guest's")
	}
	if version := binary.BigEndian.Uint32(rest); version != Version {
		return fmt.Errorf("it speaks version %d and this plugin speaks %d: install both from one release", version, Version)
	}
	return nil
}

// Size is a terminal's columns and rows in one number.
type Size uint32

// NewSize clamps each side to what a terminal can have.
func NewSize(columns, rows uint32) Size {
	return Size(min(columns, math.MaxUint16)<<16 | min(rows, math.MaxUint16))
}

// Split returns the sides.
func (s Size) Split() (columns, rows uint16) { return uint16(s >> 16), uint16(s) }

// Command is the payload of a Start frame.
type Command struct {
	Argv, Env    []string
	Dir          string
	KeepChildren bool
	Terminal     bool
	Size         Size
	// Parts, if set, lets input and output travel as files, named by [PartName].
	Parts string
}

// PartName is the path of a command's nth part of one type.
func PartName(parts string, t Type, n int) string {
	if t == StdoutPart {
		// The window holds no more than these, so a name is free when it comes round.
		return fmt.Sprintf("%s.out%d", parts, n%(WindowSize/creditStep))
	}
	return fmt.Sprintf("%s.in%d", parts, n)
}

const (
	flagKeepChildren = 1 << iota
	flagTerminal
	flagParts
)

// Encode returns the payload.
func (c Command) Encode() []byte {
	var flags uint32
	if c.KeepChildren {
		flags |= flagKeepChildren
	}
	if c.Terminal {
		flags |= flagTerminal
	}
	if c.Parts != "" {
		flags |= flagParts
	}
	b := binary.BigEndian.AppendUint32(nil, flags)
	b = binary.BigEndian.AppendUint32(b, uint32(c.Size))
	b = appendText(b, c.Dir)
	for _, list := range [][]string{c.Argv, c.Env} {
		b = binary.BigEndian.AppendUint32(b, uint32(len(list)))
		for _, text := range list {
			b = appendText(b, text)
		}
	}
	if c.Parts != "" {
		b = appendText(b, c.Parts)
	}
	return b
}

func appendText(b []byte, text string) []byte {
	return append(binary.BigEndian.AppendUint32(b, uint32(len(text))), text...)
}

// DecodeCommand reads a payload, and skips any fields after those that it knows.
func DecodeCommand(payload []byte) (Command, error) {
	d := decoder{rest: payload}
	flags := d.number()
	c := Command{KeepChildren: flags&flagKeepChildren != 0, Terminal: flags&flagTerminal != 0}
	c.Size = Size(d.number())
	c.Dir = d.text()
	c.Argv = d.list()
	c.Env = d.list()
	if flags&flagParts != 0 {
		c.Parts = d.text()
	}
	if d.short || len(c.Argv) == 0 {
		return Command{}, errors.New("a command is cut short or names no program")
	}
	return c, nil
}

// decoder yields zero values once it has run short.
type decoder struct {
	rest  []byte
	short bool
}

func (d *decoder) take(n uint32) []byte {
	if d.short = d.short || uint64(n) > uint64(len(d.rest)); d.short {
		return nil
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) number() uint32 {
	if b := d.take(4); !d.short {
		return binary.BigEndian.Uint32(b)
	}
	return 0
}

func (d *decoder) text() string { return string(d.take(d.number())) }

func (d *decoder) list() (texts []string) {
	for n := d.number(); n > 0 && !d.short; n-- {
		texts = append(texts, d.text())
	}
	return texts
}
