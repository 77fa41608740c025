package view

import (
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/pipeline"
	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// hostsShown is how many hosts of each kind a summary names.
const hostsShown = 8

// hostRows say whom a sandbox contacted, and how to allow what it was refused.
func hostRows(hosts []event.Host, row func(label, text string)) {
	var contacted, refused []string
	for _, host := range hosts {
		if host.Refused {
			refused = append(refused, refusedHost(host))
		} else {
			contacted = append(contacted, strings.TrimSuffix(host.Address, ":443"))
		}
	}
	row("contacted", strings.Join(firstHosts(contacted), ", "))
	for _, text := range firstHosts(refused) {
		row("refused", text)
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
	hostRows(hosts, func(label, text string) {
		if text != "" {
			fmt.Fprintf(out, "  %s %s\n", out.Paint(Dim, fmt.Sprintf("%-9s", label)), printable.String(text))
		}
	})
}

func refusedHost(host event.Host) string {
	return host.Address + "   # allow it with " + host.AllowWith
}

func firstHosts(all []string) []string {
	if len(all) <= hostsShown {
		return all
	}
	return append(all[:hostsShown], fmt.Sprintf("and %d more, in the log", len(all)-hostsShown))
}
