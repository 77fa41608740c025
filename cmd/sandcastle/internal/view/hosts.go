package view

import (
	"strings"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/pipeline"
	"github.com/sandcastle-go/sandcastle/core/event"
)

// hostsShown is how many hosts of each kind a summary names.
const hostsShown = 8

// listHosts says whom a sandbox contacted, and how to allow what it was refused.
func listHosts(out Output, hosts []event.Host) {
	var contacted, refused []string
	for _, host := range hosts {
		if host.Refused {
			refused = append(refused, refusedHost(host))
		} else {
			contacted = append(contacted, strings.TrimSuffix(host.Address, ":443"))
		}
	}
	out.fact("contacted", strings.Join(firstOf(contacted, hostsShown, "the log"), ", "))
	for _, text := range firstOf(refused, hostsShown, "the log") {
		out.fact("refused", text)
	}
}

// listPipelineHosts names each host of all the runs once.
func listPipelineHosts(out Output, runs []pipeline.Run) {
	var hosts []event.Host
	seen := map[event.Host]bool{}
	for _, run := range runs {
		for _, host := range run.Hosts {
			if host = (event.Host{Address: host.Address, Refused: host.Refused, AllowWith: host.AllowWith}); !seen[host] {
				hosts, seen[host] = append(hosts, host), true
			}
		}
	}
	listHosts(out, hosts)
}

func refusedHost(host event.Host) string {
	return host.Address + "   # allow it with " + host.AllowWith
}
