package wire

import (
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// Buffer is the size for a connection's buffers, which then move a chunk in one system call.
const Buffer = 2 * Chunk

// buffers has a size that fits a chunk. gRPC's own would take a megabyte for each, and zero it.
var buffers = mem.NewTieredBufferPool(4<<10, 16<<10, Chunk+1<<10)

// Codec is gRPC's for protocol buffers, with other buffers. The bytes sent are the same.
type Codec struct{}

// Name implements encoding.CodecV2.
func (Codec) Name() string { return "proto" }

// Marshal implements encoding.CodecV2.
func (Codec) Marshal(v any) (mem.BufferSlice, error) { //nolint:forbidigo // The type is gRPC's.
	message := v.(proto.Message)
	size := proto.Size(message)
	if mem.IsBelowBufferPoolingThreshold(size) {
		data, err := proto.Marshal(message)
		return mem.BufferSlice{mem.SliceBuffer(data)}, err
	}
	buffer := buffers.Get(size)
	var err error
	if *buffer, err = (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend((*buffer)[:0], message); err != nil {
		return nil, err
	}
	return mem.BufferSlice{mem.NewBuffer(buffer, buffers)}, nil
}

// Unmarshal implements encoding.CodecV2.
func (Codec) Unmarshal(data mem.BufferSlice, v any) error { //nolint:forbidigo // The type is gRPC's.
	if receiver, ok := v.(*Receiver); ok {
		return receiver.unmarshal(data)
	}
	whole := data.MaterializeToBuffer(buffers)
	defer whole.Free()
	return proto.Unmarshal(whole.ReadOnlyData(), v.(proto.Message))
}
