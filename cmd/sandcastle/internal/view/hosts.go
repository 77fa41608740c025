package view

import (
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/event"
)

// hostsShown is how many hosts of each kind a summary names.
const hostsShown = 8

// hostRows say whom a sandbox contacted, and how to allow what it was refused.
func hostRows(hosts []event.Host, row func(label, text string)) {
	var contacted, refused []string
	for _, host := range hosts {
		if host.Refused {
			refused = append(refused, host.Address+"   # allow it with "+host.AllowWith)
		} else {
			contacted = append(contacted, strings.TrimSuffix(host.Address, ":443"))
		}
	}
	row("contacted", strings.Join(firstHosts(contacted), ", "))
	for _, text := range firstHosts(refused) {
		row("refused", text)
	}
}

func firstHosts(all []string) []string {
	if len(all) <= hostsShown {
		return all
	}
	return append(all[:hostsShown], fmt.Sprintf("and %d more, in the log", len(all)-hostsShown))
}
