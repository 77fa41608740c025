package frame

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"testing"
)

func FuzzReader(f *testing.F) {
	f.Add(Number(Exit, 1, 0).appendTo(Greeting().appendTo(nil)))
	f.Add(Greeting().appendTo(nil)[:headerSize])
	f.Add(Frame{Type: Stdout, Payload: make([]byte, 65)}.appendTo(nil))
	f.Add([]byte("exec format error"))
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 64
		in := NewReader(bytes.NewReader(data), limit)
		var again bytes.Buffer
		out := NewWriter(&again)
		frame, err := in.Next()
		for ; err == nil; frame, err = in.Next() {
			_ = out.Send(frame)
		}
		if len(in.buffer) > limit {
			t.Errorf("the reader holds %d bytes", len(in.buffer))
		}
		if !bytes.HasPrefix(data, again.Bytes()) || errors.Is(err, io.EOF) != (again.Len() == len(data)) {
			t.Errorf("%q was read as %q, and then: %v", data, &again, err)
		}
	})
}

func FuzzDecodeCommand(f *testing.F) {
	f.Add(Command{Argv: []string{"a", ""}, Env: []string{"B=\xff"}, Dir: "c", KeepChildren: true, Terminal: true, Size: 7}.Encode())
	f.Add(bytes.Repeat([]byte{0xff}, 20))
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := DecodeCommand(data)
		if err != nil {
			return
		}
		if second, err := DecodeCommand(first.Encode()); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v came back as %+v, %v", first, second, err)
		}
	})
}

func TestEmptyFramesFillAWindowAndItsInboxAlike(t *testing.T) {
	window, inbox, empty := NewWindow(), NewInbox(), Frame{Type: Stdout}
	window.Close()
	for window.Reserve(empty) {
		if err := inbox.Put(empty); err != nil {
			t.Fatal(err)
		}
	}
	if inbox.Put(empty) == nil {
		t.Error("the inbox took more than the window")
	}
}
