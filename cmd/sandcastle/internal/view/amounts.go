package view

import (
	"fmt"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
)

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func roughly(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// between gives a span of time in its largest unit, or nothing if an end is not known.
func between(from, to time.Time) string {
	switch span := max(to.Sub(from), 0); {
	case from.IsZero() || to.IsZero():
		return ""
	case span < time.Minute:
		return fmt.Sprintf("%ds", span/time.Second)
	case span < 2*time.Hour:
		return fmt.Sprintf("%dm", span/time.Minute)
	case span < 48*time.Hour:
		return fmt.Sprintf("%dh", span/time.Hour)
	default:
		return fmt.Sprintf("%dd", span/(24*time.Hour))
	}
}

func spending(usage event.Usage) []string {
	var facts []string
	switch tokens := float64(usage.Tokens()); {
	case tokens >= 1e6:
		facts = append(facts, fmt.Sprintf("%.1fM tokens", tokens/1e6))
	case tokens >= 1e3:
		facts = append(facts, fmt.Sprintf("%.1fk tokens", tokens/1e3))
	case tokens > 0:
		facts = append(facts, fmt.Sprintf("%.0f tokens", tokens))
	}
	if usage.CostUSD != nil {
		facts = append(facts, fmt.Sprintf("$%.2f", *usage.CostUSD))
	}
	return facts
}

// cost is what was spent in dollars, or where that is not known in tokens.
func cost(usage event.Usage) string {
	facts := append([]string{""}, spending(usage)...)
	return facts[len(facts)-1]
}

// firstOf ends a list that is too long with where the rest is.
func firstOf(all []string, most int, rest string) []string {
	if len(all) <= most {
		return all
	}
	return append(all[:most:most], fmt.Sprintf("and %d more, in %s", len(all)-most, rest))
}
