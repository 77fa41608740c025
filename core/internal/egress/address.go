package egress

import (
	"net"
	"net/netip"
	"slices"
	"strings"
)

// class is a kind of address, in words that follow "is".
type class string

const (
	public   class = "public"
	loopback class = "loopback"
	private  class = "private"
	own      class = "this machine's own"
	// These two are reached only if the address itself is listed: clouds keep credentials there.
	linkLocal class = "link-local"
	reserved  class = "reserved"
)

var (
	// The addresses of metadata services come first, since some lie in a private range.
	reservedRanges = ranges(`100.100.100.200/32 168.63.129.16/32 fd00:ec2::/32 fd20:ce::254/128
		0.0.0.0/8 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
		2001::/23 2001:db8::/32 2002::/16 3fff::/20`)
	privateRanges = ranges(`10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.168.0.0/16 198.18.0.0/15 fc00::/7 fec0::/10`)
	globalV6      = netip.MustParsePrefix("2000::/3")
	nat64         = netip.MustParsePrefix("64:ff9b::/96")
)

func ranges(text string) (all []netip.Prefix) {
	for field := range strings.FieldsSeq(text) {
		all = append(all, netip.MustParsePrefix(field))
	}
	return all
}

func classify(address netip.Addr, ours []netip.Addr) class {
	address = address.Unmap().WithZone("")
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	within := func(ranges []netip.Prefix) bool {
		return slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Contains(address) })
	}
	switch {
	case address.IsLoopback():
		return loopback
	case address.IsLinkLocalUnicast():
		return linkLocal
	case within(reservedRanges):
		return reserved
	case within(privateRanges):
		return private
	case !address.Is4() && !globalV6.Contains(address):
		return reserved
	case slices.Contains(ours, address):
		return own
	}
	return public
}

// interfaceAddresses are asked for each time, since a laptop's change.
func interfaceAddresses() ([]netip.Addr, error) {
	found, err := net.InterfaceAddrs()
	var all []netip.Addr
	for _, address := range found {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			all = append(all, prefix.Addr().Unmap())
		}
	}
	return all, err
}
