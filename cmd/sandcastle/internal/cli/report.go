package cli

import (
	"bufio"
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core/report"
)

func (a *app) reportCommand() *cobra.Command {
	var asMarkdown, asHTML bool
	command := &cobra.Command{
		Use:   "report [ID]",
		Short: "Say what came of a `work`, the risky tasks first",
		Long: `Say what came of a ` + "`work`" + `: each task's outcome, change, check, time and cost,
the risky ones first.

It covers the night: the latest work, which may still be running, and those into the same
branch in the 12 hours before it. With ID, the start of a work's id, it covers that alone.`,
		Example: `  sandcastle report
  sandcastle report --html > report.html`,
		RunE: func(command *cobra.Command, args []string) error {
			var read *report.Report
			var err error
			switch {
			case a.asJSON && asMarkdown || asHTML && (a.asJSON || asMarkdown):
				err = refuse(errors.New("give only one of --json, --markdown and --html"))
			case asHTML && a.streams.Out.Live:
				err = refuse(errors.New("the page goes to standard output: add `> report.html`"))
			default:
				a.recoverDead(command.Context())
				read, err = report.Read(command.Context(), report.Options{Dir: a.dir, WorkID: cmp.Or(args...), Diffs: asHTML})
			}
			if err != nil {
				return err
			}
			buffer := bufio.NewWriter(a.streams.Out)
			switch {
			case answer(a, read):
			case asMarkdown:
				view.ReportMarkdown(buffer, read)
			case asHTML:
				err = view.ReportHTML(buffer, read)
			default:
				view.ReportText(view.Output{Writer: buffer, Colour: a.streams.Out.Colour}, read)
			}
			return cmp.Or(err, buffer.Flush())
		},
	}
	takeFlags(command.Flags(), "json")
	command.Flags().BoolVar(&asMarkdown, "markdown", false, "print Markdown, as for an issue or a chat")
	command.Flags().BoolVar(&asHTML, "html", false, "print one HTML page, with a timeline and the diffs")
	return command
}
