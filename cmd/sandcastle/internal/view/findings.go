package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

var marks = map[core.Health]struct {
	style Style
	text  string
}{
	core.HealthOK:          {Green, "ok  "},
	core.HealthUnavailable: {Dim, "--  "},
	core.HealthProblem:     {Red, "FAIL"},
}

// Findings lists what the doctor found. Unless verbose, what has no bearing on a run here
// is only named.
func Findings(out Output, findings []core.Finding, verbose bool) {
	problems, shown := 0, findings
	for _, f := range findings {
		if f.Health == core.HealthProblem {
			problems++
		}
	}
	// Outside a repository, any provider may be the one that matters.
	verbose = verbose || problems == 0 && !slices.ContainsFunc(findings, func(f core.Finding) bool { return f.InUse })
	if !verbose {
		shown = fold(findings)
	}
	for _, f := range shown {
		printFinding(out, f)
	}
	verdict := "Nothing stands in the way of a run."
	if problems > 0 {
		verdict = count(problems, "problem") + " to mend before a run."
	}
	if !verbose {
		verdict += out.Paint(Dim, " `sandcastle doctor -v` has the other providers in full.")
	}
	fmt.Fprintf(out, "\n%s\n", verdict)
}

// fold gathers into a few last findings the plugins that work and the providers that are not in use.
func fold(findings []core.Finding) []core.Finding {
	plurals := map[core.FindingTopic]core.FindingTopic{core.TopicPlugin: "plugins", core.TopicSandbox: "sandboxes", core.TopicAgent: "agents"}
	var whole, folded []core.Finding
	for _, f := range findings {
		topic, name := plurals[f.Topic], f.Name
		switch {
		case topic == "" || f.InUse || f.Health == core.HealthProblem:
			whole = append(whole, f)
			continue
		case f.Health == core.HealthUnavailable:
			topic += " not set up"
		case f.Topic != core.TopicPlugin:
			topic, name = "also ready", string(f.Topic)+" "+name
		}
		if at := slices.IndexFunc(folded, func(other core.Finding) bool { return other.Topic == topic }); at >= 0 {
			folded[at].Facts[0] += ", " + name
		} else {
			folded = append(folded, core.Finding{Topic: topic, Health: f.Health, Facts: []string{name}})
		}
	}
	return append(whole, folded...)
}

func printFinding(out Output, f core.Finding) {
	const indent = "\n       "
	mark, title := marks[f.Health], strings.TrimSpace(string(f.Topic)+" "+f.Name)
	if f.InUse {
		title += " (in use)"
	}
	if len(f.Facts) > 0 {
		title += ": " + strings.Join(f.Facts, indent)
	}
	fmt.Fprint(out, out.Paint(mark.style, mark.text), " ", printable.String(title))
	for _, problem := range f.Problems {
		fmt.Fprint(out, indent, out.Paint(Yellow, printable.String(strings.ReplaceAll(problem, "\n", indent))))
	}
	fmt.Fprintln(out)
}
