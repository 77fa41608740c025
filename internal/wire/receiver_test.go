package wire

import (
	"bytes"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

func FuzzReceiver(f *testing.F) {
	const data, end, unknown = "\x12\x02hi", "\x1a\x00", "\x78\x01"
	for _, message := range []string{"", data, end, data + end, data + unknown, data + data, data[:3], "\x12", "\x12\x00", "\x10\x00"} {
		f.Add([]byte(message))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		var want, got pb.TunnelRequest
		wantErr := proto.Unmarshal(message, &want)
		receiver, half := NewReceiver(&got), len(message)/2
		_ = Codec{}.Unmarshal(mem.BufferSlice{mem.SliceBuffer(end)}, receiver)
		err := Codec{}.Unmarshal(mem.BufferSlice{mem.SliceBuffer(message[:half]), mem.SliceBuffer(message[half:])}, receiver)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("got %v, want %v", err, wantErr)
		}
		if err == nil && (!bytes.Equal(append(receiver.Data, got.GetData()...), want.GetData()) || !proto.Equal(got.GetEnd(), want.GetEnd())) {
			t.Errorf("got %q and %v, want %v", receiver.Data, &got, &want)
		}
	})
}
