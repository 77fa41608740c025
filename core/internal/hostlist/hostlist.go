// Package hostlist adds up a sandbox's attempts to reach hosts.
package hostlist

import (
	"slices"

	"github.com/sandcastle-go/sandcastle/core/event"
)

// Max is how many contacted hosts a list has, and how many refused ones.
const Max = 500

// Count adds one attempt. It returns how many such there have been, or 0 if the list is full.
func Count(hosts []event.Host, host event.Host) (_ []event.Host, count int) {
	alike := 0
	for i := range hosts {
		if hosts[i].Refused != host.Refused {
			continue
		}
		if alike++; hosts[i].Address == host.Address {
			hosts[i].Count++
			return hosts, hosts[i].Count
		}
	}
	if alike >= Max {
		return hosts, 0
	}
	host.Count = 1
	return append(hosts, host), 1
}

// Sum adds two lists, and changes neither.
func Sum(some, more []event.Host) []event.Host {
	hosts := slices.Clone(some)
	for _, host := range more {
		if at := slices.IndexFunc(hosts, func(h event.Host) bool { return h.Address == host.Address && h.Refused == host.Refused }); at >= 0 {
			hosts[at].Count += host.Count
		} else {
			hosts = append(hosts, host)
		}
	}
	return hosts
}
