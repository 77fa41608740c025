package cloud

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
)

var domain = regexp.MustCompile(`^[A-Za-z0-9*_.-]*[A-Za-z*][A-Za-z0-9-]*$`)

// Allowed checks the options network and allow, and sorts allow's entries by kind.
func Allowed(network string, allow []string) (domains, ranges []string, err error) {
	switch {
	case network != "" && network != "open" && network != "none":
		return nil, nil, fmt.Errorf("network is %q: give open or none, or list what may be reached in allow", network)
	case network != "" && len(allow) > 0:
		return nil, nil, errors.New("allow is all that may be reached: give it or network, not both")
	}
	for _, entry := range allow {
		switch _, err := netip.ParsePrefix(entry); {
		case err == nil:
			ranges = append(ranges, entry)
		case domain.MatchString(entry):
			domains = append(domains, entry)
		default:
			return nil, nil, fmt.Errorf("%q in allow is neither a domain, such as *.example.com, nor a range, such as 192.0.2.1/32", entry)
		}
	}
	return domains, ranges, nil
}
