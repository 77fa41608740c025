package copilot

import (
	"context"
	"encoding/json"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// The stream has no token counts, but the session has a record of each request.
// A session that is missing has spent nothing.
const usageScript = findSession + `
[ ! -f "$events" ] || sed -n '/^{"type":"session\.usage_record"/p' "$events"`

type usageRecord struct {
	Data struct {
		Usage struct{ InputTokens, OutputTokens, CacheReadTokens, CacheWriteTokens int64 }
	}
}

// spentIn adds up all of a session, with its earlier runs.
func spentIn(ctx context.Context, iteration *sdk.Iteration, id string) (sdk.Usage, error) {
	var total sdk.Usage
	err := sdk.CLI{
		Argv: cliagent.Shell(usageScript, id).Argv,
		Parse: func(line []byte) error {
			var record usageRecord
			_ = json.Unmarshal(line, &record) // One that was cut short counts for nothing.
			u := record.Data.Usage
			total.InputTokens += max(0, u.InputTokens-u.CacheReadTokens-u.CacheWriteTokens)
			total.OutputTokens += u.OutputTokens
			total.CacheReadTokens += u.CacheReadTokens
			total.CacheWriteTokens += u.CacheWriteTokens
			return nil
		},
	}.Run(ctx, &sdk.Iteration{Executor: iteration.Executor, Emit: iteration.Emit})
	return total, err
}

// reportUsage never fails the iteration, whose work is done by now.
func reportUsage(ctx context.Context, iteration *sdk.Iteration, id string, before sdk.Usage) {
	after, err := spentIn(ctx, iteration, id)
	if err != nil {
		iteration.Emit(sdk.Notice{Text: "cannot read how many tokens Copilot used: " + err.Error()})
		return
	}
	spent := sdk.Usage{
		InputTokens:      max(0, after.InputTokens-before.InputTokens),
		OutputTokens:     max(0, after.OutputTokens-before.OutputTokens),
		CacheReadTokens:  max(0, after.CacheReadTokens-before.CacheReadTokens),
		CacheWriteTokens: max(0, after.CacheWriteTokens-before.CacheWriteTokens),
	}
	if spent != (sdk.Usage{}) {
		iteration.Emit(spent)
	}
}
