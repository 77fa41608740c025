package egress

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/suggest"
)

const maxEntries = 10_000

// Entry is one thing that may be reached. A port of 0 is any.
type Entry struct {
	Target
	// below makes it stand for the names under Host, and not for Host itself.
	below bool
	// addresses is valid unless Host is a name.
	addresses netip.Prefix
}

// List is what may be reached.
type List []Entry

// ParseList reads hosts, *.suffixes and addresses, each with an optional port, and
// ranges and presets.
func ParseList(texts []string) (List, error) {
	if len(texts) > maxEntries {
		return nil, fmt.Errorf("there are more than %d allowed hosts: join some as *.suffix", maxEntries)
	}
	var list List
	for _, text := range texts {
		hosts := presets[text]
		if hosts == nil {
			hosts = []string{text}
		}
		for _, host := range hosts {
			entry, err := parseEntry(host)
			if err != nil {
				return nil, fmt.Errorf("%.80q cannot be an allowed host: %w", text, err)
			}
			list = append(list, entry)
		}
	}
	return list, nil
}

func parseEntry(text string) (Entry, error) {
	if addresses, err := netip.ParsePrefix(text); err == nil && !addresses.Addr().Is4In6() {
		return Entry{addresses: addresses.Masked()}, nil
	}
	rest, below := strings.CutPrefix(text, "*.")
	switch {
	case strings.ContainsAny(rest, "/@"):
		return Entry{}, errors.New("give a host with no scheme or path, such as example.com, or a range, such as 10.0.0.0/8")
	case strings.Contains(rest, "*"):
		return Entry{}, errors.New("a * goes only before a suffix, as in *.example.com; for every host use --network-mode public")
	case strings.ContainsAny(rest, ", "):
		return Entry{}, errors.New("give each host by itself")
	}
	target, err := parseTarget(rest)
	entry := Exactly(target)
	switch entry.below = below; {
	case err != nil:
		return Entry{}, err
	case below && entry.addresses.IsValid():
		return Entry{}, errors.New("a * goes only before a name; for addresses give a range, such as 10.0.0.0/8")
	case below || target.Port != 0:
	case target.Local():
		target.Port = 5432
		return Entry{}, fmt.Errorf("the sandbox has a loopback of its own, so name the port of yours, as in %s", target)
	case !strings.ContainsAny(target.Host, ".:"):
		return Entry{}, fmt.Errorf("a host with no dot needs a port, and it is no preset: %s", suggest.Hint(text, slices.Sorted(maps.Keys(presets))))
	}
	return entry, nil
}

// Exactly is the entry for one target.
func Exactly(target Target) Entry {
	entry := Entry{Target: target}
	if address := target.address(); address.IsValid() {
		entry.addresses = netip.PrefixFrom(address, address.BitLen())
	}
	return entry
}

// String is the entry as [ParseList] takes it.
func (e Entry) String() string {
	text := e.Host
	switch {
	case e.Host == "":
		return e.addresses.String()
	case e.Port != 0:
		text = e.Target.String()
	}
	if e.below {
		return "*." + text
	}
	return text
}

// Local reports whether it is a port of the host's loopback.
func (e Entry) Local() bool { return !e.below && e.Target.Local() }

// Inward reports whether it may lead to an address that is not public. One that is
// written as an address always may, since that could be the host's own.
func (e Entry) Inward() bool { return e.addresses.IsValid() || e.isService() }

// isService is true of a whole name with a port, which is reached wherever it lives.
func (e Entry) isService() bool { return !e.addresses.IsValid() && !e.below && e.Port != 0 }

func (e Entry) hasPort(port uint16) bool { return e.Port == 0 || e.Port == port }

func (e Entry) matches(target Target, address netip.Addr) bool {
	switch {
	case !e.hasPort(target.Port):
		return false
	case e.Local():
		return target.Local()
	case e.addresses.IsValid() || address.IsValid():
		return e.addresses.Contains(address)
	case e.below:
		rest, found := strings.CutSuffix(target.Host, e.Host)
		return found && strings.HasSuffix(rest, ".")
	}
	return target.Host == e.Host
}

// match reports whether a target is listed, and whether as a service.
func (l List) match(target Target) (listed, service bool) {
	address := target.address()
	for _, entry := range l {
		if entry.matches(target, address) {
			listed, service = true, service || entry.isService() || entry.Local()
		}
	}
	return listed, service
}

// Has reports whether a target is listed.
func (l List) Has(target Target) bool {
	listed, _ := l.match(target)
	return listed
}

// Strings are the entries as [ParseList] takes them, sorted and each once.
func (l List) Strings() []string {
	var texts []string
	for _, entry := range l {
		texts = append(texts, entry.String())
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// OnAnyWebPort is the list without the ports 80 and 443, for a service that knows no ports.
func (l List) OnAnyWebPort() List {
	l = slices.Clone(l)
	for i, entry := range l {
		if entry.Port == 80 || entry.Port == 443 {
			l[i].Port = 0
		}
	}
	return l
}
