// Package egress is a sandbox's only way out: a proxy on the host that judges each
// connection by the name that was asked for and the address that is dialled.
package egress

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/lazy"
)

const maxName = 253

// Target is a host and a port, in the one spelling that is judged, dialled and shown.
type Target struct {
	// Host is a name in lower case with no final dot, or an address.
	Host string
	Port uint16
}

func (t Target) String() string { return net.JoinHostPort(t.Host, strconv.Itoa(int(t.Port))) }

// address is not valid if the host is a name.
func (t Target) address() netip.Addr {
	address, _ := netip.ParseAddr(t.Host)
	return address
}

// Local reports whether a program would seek it on its own loopback, and ask no proxy.
func (t Target) Local() bool { return isLocal(t.Host) }

func isLocal(host string) bool {
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || host == "127.0.0.1" || host == "::1"
}

var defaultPorts = map[string]uint16{"http": 80, "https": 443}

// TargetOf returns where a URL leads.
func TargetOf(u *url.URL) (Target, error) {
	if defaultPorts[u.Scheme] == 0 {
		return Target{}, errors.New("it must start with http:// or https://")
	}
	target, err := parseTarget(u.Host)
	target.Port = cmp.Or(target.Port, defaultPorts[u.Scheme])
	return target, err
}

// parseTarget reads a host with an optional port, which is 0 if it is left out.
func parseTarget(text string) (target Target, err error) {
	host := text
	if colon := strings.LastIndexByte(text, ':'); colon >= 0 && (strings.Count(text, ":") == 1 || strings.HasSuffix(text[:colon], "]")) {
		port, err := strconv.ParseUint(text[colon+1:], 10, 16)
		if err != nil || port == 0 {
			return Target{}, errors.New("its port must be from 1 to 65535")
		}
		host, target.Port = text[:colon], uint16(port)
	}
	target.Host, err = parseHost(host)
	return target, err
}

var (
	validName = lazy.Regexp(`^[\w-]{1,63}(\.[\w-]{1,63})*$`)
	// Some resolvers take such a name for an address: 127.1, 0x7f000001, 0177.0.0.1.
	numericName = regexp.MustCompile(`(?i)(^|\.)(\d+|0x[0-9a-f]*)$`)
)

func parseHost(host string) (string, error) {
	literal := host
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") && strings.Contains(host, ":") {
		literal = host[1 : len(host)-1]
	}
	if address, err := netip.ParseAddr(literal); err == nil && address.Zone() == "" {
		return address.Unmap().String(), nil
	}
	switch name := strings.TrimSuffix(host, "."); {
	case len(name) > maxName || !validName().MatchString(name):
		return "", errors.New("it is neither an address nor a host's name in ASCII")
	case numericName.MatchString(name):
		return "", errors.New("an address is written as four decimal numbers, such as 192.0.2.1")
	default:
		return strings.ToLower(name), nil
	}
}
