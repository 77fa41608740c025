package cloud

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// PublicPorts is the power to have a sandbox's ports need no token.
const PublicPorts = "let anyone who has the URL reach the sandbox's ports"

var domain = regexp.MustCompile(`^[A-Za-z0-9*_.-]*[A-Za-z*][A-Za-z0-9-]*$`)

// Network is what a sandbox may reach. Its zero value is everything.
type Network struct {
	None bool
	// Domains and Ranges, if there are any, are all that is allowed. Denied has ranges too.
	Domains, Ranges, Denied []string
}

// NetworkOf reads the options network, allow and deny, and gives the narrower of what
// they and the host ask for.
func NetworkOf(network string, allow, deny []string, mode sdk.NetworkMode) (n Network, err error) {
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
	if mode == sdk.NetworkNone || network == "none" {
		return Network{None: true}, nil
	}
	return n, nil
}

// rangeOf also makes a range of a lone address, which not every service takes.
func rangeOf(text string) (string, bool) {
	if address, err := netip.ParseAddr(text); err == nil {
		text = fmt.Sprint(text, "/", address.BitLen())
	}
	_, err := netip.ParsePrefix(text)
	return text, err == nil
}
