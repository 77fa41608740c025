package lines

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
)

// Side is one end of a [Link]. Its lines start with its mark, so an echo of them
// is not taken for an answer.
type Side byte

// The two ends.
const (
	Host  Side = '>'
	Guest Side = '<'
)

func (s Side) other() Side { return Host + Guest - s }

const (
	// maxData keeps a line under 64 KiB.
	maxData    = 45 << 10
	headerSize = 17 // flags, offset, received
	// MaxLine is more than any line's length.
	MaxLine = 64 << 10
)

const (
	flagAgain = 1 << iota // send all that follows received once more
	flagEnd               // the sender has closed the link
)

// line is a stretch of one direction's bytes, and news of the other's.
type line struct {
	flags            byte
	offset, received uint64
	data             []byte
}

func (l line) appendTo(text []byte, from Side) []byte {
	raw := append(make([]byte, 0, headerSize+len(l.data)+crc32.Size), l.flags)
	raw = binary.BigEndian.AppendUint64(raw, l.offset)
	raw = binary.BigEndian.AppendUint64(raw, l.received)
	raw = append(raw, l.data...)
	raw = binary.BigEndian.AppendUint32(raw, crc32.ChecksumIEEE(raw))
	return append(base64.StdEncoding.AppendEncode(append(text, byte(from)), raw), '\n')
}

// parse starts at the last mark, since a line may follow one that was cut short.
func parse(text []byte, from Side) (l line, ok bool) {
	mark := bytes.LastIndexByte(text, byte(from))
	raw, err := base64.StdEncoding.AppendDecode(nil, text[mark+1:])
	end := len(raw) - crc32.Size
	if mark < 0 || err != nil || end < headerSize || crc32.ChecksumIEEE(raw[:end]) != binary.BigEndian.Uint32(raw[end:]) {
		return l, false
	}
	return line{raw[0], binary.BigEndian.Uint64(raw[1:]), binary.BigEndian.Uint64(raw[9:]), raw[headerSize:end]}, true
}
