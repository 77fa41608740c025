package frame

import "net/netip"

// Each of these comes from the host and opens a stream, which the guest answers with
// Opened, or else with a reason as Stderr. A connection's bytes are Stdin and Stdout.
// The number in its Exit means nothing.
const (
	Listen Type = 13 // an address; see [Address]
	Dial   Type = 14 // an address
	Accept Type = 15 // a number: the stream of a Listen
)

const (
	// Opened comes from the guest, within the window, and is a number: the port.
	Opened Type = 16
	// StdoutEnd comes from the guest, and is empty, within the window.
	StdoutEnd Type = 17
	// Hangup comes from the host, and is empty. The guest delivers what it has, and closes.
	Hangup Type = 18
)

// Address returns a frame whose payload is a TCP address.
func Address(t Type, stream uint32, address netip.AddrPort) Frame {
	payload, _ := address.MarshalBinary() // It never fails.
	return Frame{Type: t, Stream: stream, Payload: payload}
}

// Address reads the payload of a frame made by [Address].
func (f Frame) Address() (address netip.AddrPort, err error) {
	err = address.UnmarshalBinary(f.Payload)
	return address, err
}
