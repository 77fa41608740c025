package scaffold

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
)

// Form asks in plain lines, since every command would pay for a terminal library's start-up.
type Form struct {
	in  *bufio.Scanner
	out io.Writer
	// ended is set once there are no more answers.
	ended bool
}

// NewForm returns a Form that asks on out.
func NewForm(in io.Reader, out io.Writer) *Form { return &Form{in: bufio.NewScanner(in), out: out} }

// Complete asks for what neither the options nor a config has settled.
func (f *Form) Complete(ctx context.Context, o *Options) error {
	// What cannot be mended by an answer is refused before the first question.
	settled := *o
	if o.Agent == "" || o.Agent == "command" {
		settled.Agent, settled.AgentOptions = "", nil
	}
	if o.Sandbox == "" {
		settled.SandboxOptions = nil
	}
	usual, err := Prepare(ctx, settled)
	if err != nil {
		return err
	}
	f.choose(&o.Template, "Template", Templates, usual.Template)
	if !usual.HasConfig {
		installed, _ := core.InstalledProviders(ctx, o.Dir) // A broken plugin's providers are not on offer.
		f.choose(&o.Agent, "Agent", offer(installed.Agents), usual.Uses.Agent.Name)
		for o.Agent == "command" && o.AgentOptions["run"] == "" && !f.ended {
			o.AgentOptions["run"] = f.ask("Its shell command, which reads the prompt on stdin")
		}
		f.choose(&o.Sandbox, "Sandbox", offer(slices.DeleteFunc(installed.Sandboxes, func(name string) bool { return name == "none" })), usual.Uses.Sandbox.Name)
		for o.Sandbox == "kubernetes" && len(o.SandboxOptions) == 0 && !f.ended {
			if image := f.ask("The name of an image that the cluster can pull"); image != "" {
				o.SandboxOptions["image"] = image
			}
		}
		if o.HasTasks() {
			f.choose(&o.Tracker, "Tracker", Trackers, usual.Tracker)
		}
	}
	if f.ended {
		return refusal.Errorf("the form was not finished, so nothing was written: --yes takes the defaults")
	}
	return nil
}

// Confirm asks a question to which anything but yes means no.
func (f *Form) Confirm(question string) bool {
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(f.ask("\n"+question+" [y/N]")))
}

func offer(names []string) (choices []Choice) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		choices = append(choices, Choice{Name: name})
	}
	return choices
}

func (f *Form) choose(chosen *string, what string, choices []Choice, usual string) {
	if *chosen != "" || f.ended {
		return
	}
	names, width := Names(choices), 0
	for _, name := range names {
		width = max(width, len(name))
	}
	fmt.Fprintln(f.out)
	for i, choice := range choices {
		fmt.Fprintln(f.out, strings.TrimRight(fmt.Sprintf("%3d  %-*s  %s", i+1, width, choice.Name, choice.Summary), " "))
	}
	for {
		answer := strings.ToLower(cmp.Or(f.ask(what+" ["+usual+"]"), usual))
		if number, err := strconv.Atoi(answer); err == nil && number >= 1 && number <= len(names) {
			answer = names[number-1]
		}
		if slices.Contains(names, answer) || f.ended {
			*chosen = answer
			return
		}
		fmt.Fprintln(f.out, "Give a number or a name;", suggest.Hint(answer, names))
	}
}

func (f *Form) ask(question string) string {
	fmt.Fprint(f.out, question, ": ")
	if f.ended = f.ended || !f.in.Scan(); f.ended {
		fmt.Fprintln(f.out)
		return ""
	}
	return strings.TrimSpace(f.in.Text())
}
