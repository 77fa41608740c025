package cloud

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// PublicPorts is the power to have a sandbox's ports need no token.
const PublicPorts = "let anyone who has the URL reach the sandbox's ports"

var domain = regexp.MustCompile(`^[A-Za-z0-9*_.-]*[A-Za-z*][A-Za-z0-9-]*$`)

var thisMachine = regexp.MustCompile(`^(localhost|127(\.\d+){3}|\[?::1\]?)([:/]\d+)?$`)

// Network is what a sandbox may reach. Its zero value is everything.
type Network struct {
	None bool
	// Public is all but Denied, and has no lists of its own.
	Public bool
	// Domains and Ranges, if there are any, are all that is allowed. Denied has ranges too.
	Domains, Ranges, Denied []string
}

// Asked is what the host asks of a sandbox's network.
type Asked struct {
	Mode  sdk.NetworkMode
	Hosts []string
}

// inward are the ranges that the mode public leaves out. The loopback is the sandbox's own.
var inward = []string{"10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"}

// NetworkOf reads the options network, allow and deny, and gives the narrower of what
// they and the host ask for.
func NetworkOf(network string, allow, deny []string, asked Asked) (n Network, err error) {
	switch {
	case network != "" && network != "open" && network != "none":
		return n, fmt.Errorf("network is %.300q: give open or none, or list what may be reached in allow", network)
	case network != "" && len(allow) > 0:
		return n, errors.New("allow is all that may be reached: give it or network, not both")
	case network != "" && len(deny) > 0:
		return n, errors.New("deny says what may not be reached: give it or network, not both")
	}
	for _, entry := range allow {
		switch cidr, ok := rangeOf(entry); {
		case ok:
			n.Ranges = append(n.Ranges, cidr)
		case domain.MatchString(entry):
			n.Domains = append(n.Domains, entry)
		default:
			return n, fmt.Errorf("%.300q in allow is neither a domain, such as *.example.com, nor an address or range, such as 192.0.2.0/24", entry)
		}
	}
	for _, entry := range deny {
		cidr, ok := rangeOf(entry)
		if !ok {
			return n, fmt.Errorf("%.300q in deny is not an address or range, such as 192.0.2.0/24: the service cannot deny a domain", entry)
		}
		n.Denied = append(n.Denied, cidr)
	}
	switch {
	case asked.Mode == sdk.NetworkNone || network == "none":
		return Network{None: true}, nil
	case asked.Mode != sdk.NetworkAllow && asked.Mode != sdk.NetworkPublic:
		return n, nil
	case len(allow)+len(deny) > 0:
		return n, sdk.Failf(sdk.FailureInvalid, "the sandbox's options allow and deny cannot be joined with a network mode's list: move the hosts to [network], or pass --network-mode open")
	}
	return asked.network()
}

func (a Asked) network() (n Network, err error) {
	for _, host := range a.Hosts {
		cidr, isRange := rangeOf(host)
		why := ""
		switch {
		case thisMachine.MatchString(host):
			why = "a hosted sandbox has no way to this machine; drop it"
		case isRange && a.Mode == sdk.NetworkPublic && overlaps(cidr, inward...):
			why = "the service cannot exempt a private address from the mode public; use the mode allow"
		case isRange:
			n.Ranges = append(n.Ranges, cidr)
		case domain.MatchString(host):
			n.Domains = append(n.Domains, host)
		default:
			why = "the service cannot keep a host to one port; give it without the port"
		}
		if why != "" {
			return Network{}, sdk.Failf(sdk.FailureInvalid, "%.300s cannot be allowed: %s", host, why)
		}
	}
	if a.Mode == sdk.NetworkPublic {
		return Network{Public: true, Denied: inward}, nil
	}
	n.None = len(a.Hosts) == 0
	return n, nil
}

func overlaps(cidr string, others ...string) bool {
	prefix, _ := netip.ParsePrefix(cidr) // One that is not valid overlaps nothing.
	return slices.ContainsFunc(others, func(other string) bool { return prefix.Overlaps(netip.MustParsePrefix(other)) })
}

// rangeOf also makes a range of a lone address, which not every service takes.
func rangeOf(text string) (string, bool) {
	if address, err := netip.ParseAddr(text); err == nil {
		text = fmt.Sprint(text, "/", address.BitLen())
	}
	_, err := netip.ParsePrefix(text)
	return text, err == nil
}
