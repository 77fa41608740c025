package core

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/egress"
	"github.com/sandcastle-go/sandcastle/core/internal/hostlist"
)

// hindrancesShown is how many an error names.
const hindrancesShown = 8

// hindrances are the reasons why a sandbox did not get its connections, each once.
// Over TLS, a program is told only a number.
type hindrances struct {
	targets []hindered
	reasons []string
}

type hindered struct {
	target  egress.Target
	refused bool
}

// add returns the reason in words, unless there is none or it is known. A refusal's
// flags come after cure.
func (h *hindrances) add(decision egress.Decision, cure string) (reason string) {
	at := hindered{decision.Target, decision.Refusal != nil}
	switch {
	case !at.refused && decision.Failure == nil || len(h.targets) == hostlist.Max || slices.Contains(h.targets, at):
		return ""
	case at.refused:
		reason = fmt.Sprintf("refused %s: %s; %s %s", at.target, decision.Refusal.Reason, cure, decision.Refusal.Flag)
	default:
		reason = unreached(decision)
	}
	h.targets, h.reasons = append(h.targets, at), append(h.reasons, reason)
	return reason
}

func unreached(decision egress.Decision) string {
	return fmt.Sprintf("this machine could not reach %s for the sandbox: %.300v", decision.Target, decision.Failure)
}

// tellHindrances is the report of a sandbox that has no run to log its decisions.
func tellHindrances(notify func(string), cure string) func(egress.Decision) {
	var told hindrances
	return func(decision egress.Decision) {
		if reason := told.add(decision, cure); reason != "" {
			notify(reason)
		}
	}
}

// loopbackPort is how npm, Go, curl and pip name a port that they could not reach.
var loopbackPort = regexp.MustCompile(`(?:localhost|127\.0\.0\.1)(?::| port |', port=)(\d+)`)

// explain adds to a command's failure what the network may have had to do with it.
func (n *network) explain(failure error, redact func(string) string) error {
	if failure == nil || n.gateway == nil {
		return failure
	}
	n.mu.Lock()
	reasons := slices.Clone(n.hindrances.reasons[:min(len(n.hindrances.reasons), hindrancesShown)])
	n.mu.Unlock()
	// The proxy never hears of a connection to the loopback.
	if named := loopbackPort.FindStringSubmatch(failure.Error()); named != nil {
		port, err := strconv.ParseUint(named[1], 10, 16)
		if target := (egress.Target{Host: "localhost", Port: uint16(port)}); err == nil && int(port) != n.port && !n.plan.allow.Has(target) {
			reasons = append(reasons, fmt.Sprintf("%s is the sandbox's own; if this machine's is meant, allow it with %s %[1]s", target, n.plan.policy().Flag))
		}
	}
	if len(reasons) == 0 {
		return failure
	}
	return fmt.Errorf("%w\n%s", failure, redact(strings.Join(reasons, "\n")))
}
