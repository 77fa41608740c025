package wire

import (
	"slices"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// Receiver is what to give RecvMsg on a stream that is mostly bytes. Decoding would
// allocate each chunk anew, and a small heap would be collected all the time.
type Receiver struct {
	// Data is the field "data" of the last message, if that had nothing else. It is
	// valid until the next.
	Data []byte

	other  proto.Message
	field  protowire.Number
	buffer []byte
}

// NewReceiver returns one that decodes every other message into other, which is empty
// after one of data alone.
func NewReceiver(other proto.Message) *Receiver {
	return &Receiver{other: other, field: other.ProtoReflect().Descriptor().Fields().ByName("data").Number()}
}

func (r *Receiver) unmarshal(message mem.BufferSlice) error {
	r.Data, r.buffer = nil, slices.Grow(r.buffer[:0], message.Len())[:message.Len()]
	message.CopyTo(r.buffer)
	if field, kind, tag := protowire.ConsumeTag(r.buffer); field == r.field && kind == protowire.BytesType {
		if data, size := protowire.ConsumeBytes(r.buffer[tag:]); tag+size == len(r.buffer) {
			r.Data = data
			proto.Reset(r.other)
			return nil
		}
	}
	return proto.Unmarshal(r.buffer, r.other)
}
