package conformance

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

type agentConfig = sdk.Config[struct{}]

// cliAgent is an agent provider with every capability.
type cliAgent struct {
	fault
	turn sync.Mutex
}

func (a *cliAgent) provider() sdk.Provider {
	return sdk.AgentProvider[struct{}]{
		Name: "cli", Program: "some-agent", Install: "install some-agent", Hosts: []string{a.pick("url-for-host", "https://model.invalid/", "model.invalid")},
		Env: []sdk.Variable{{Name: "AGENT_KEY", Secret: !a.is("key-not-secret")}},
		Run: a.run,
		Prepare: func(context.Context, agentConfig, sdk.Situation, bool) (sdk.Preparation, error) {
			return sdk.Preparation{Files: []sdk.HomeFile{{Path: a.pick("file-outside-home", "../settings", "settings")}}}, nil
		},
		Interact: func(_ context.Context, _ agentConfig, _ sdk.Situation, prompt string) (sdk.Interaction, error) {
			prompt = a.pick("first-prompt-quoted", strings.ReplaceAll(prompt, "'", `'\''`), prompt)
			return sdk.Interaction{Command: sdk.Command{Argv: []string{"some-agent", a.pick("first-prompt-lost", "", prompt)}}}, nil
		},
		LocateSession: func(_ context.Context, _ agentConfig, _ sdk.Situation, id string) (sdk.SessionLocation, error) {
			return sdk.SessionLocation{
				Export: sdk.Command{Argv: []string{"cat", id}}, Import: sdk.Command{Argv: []string{"tee", id}},
				HostPath: a.pick("relative-session", "", "/") + id,
			}, nil
		},
	}
}

func (a *cliAgent) run(ctx context.Context, _ agentConfig, it *sdk.Iteration) error {
	cli := sdk.CLI{Argv: []string{"some-agent", a.pick("resume-ignored", "", it.Resume)}, Install: a.pick("program-not-named", "", "install some-agent")}
	switch a.fault {
	case "one-at-a-time":
		a.turn.Lock()
		defer a.turn.Unlock()
	case "prompt-in-argument":
		cli.Argv = append(cli.Argv, it.Prompt)
	case "prompt-cut":
		it.Prompt = it.Prompt[:min(len(it.Prompt), 64<<10)]
	case "prompt-echoed":
		it.Emit(sdk.Text{Text: it.Prompt})
	case "key-in-argument":
		cli.Argv = append(cli.Argv, it.Env["AGENT_KEY"])
	case "key-in-event":
		it.Emit(sdk.Notice{Text: it.Env["AGENT_KEY"]})
	case "key-in-failure":
		return sdk.Failf(sdk.FailureLogin, "%s was refused", it.Env["AGENT_KEY"])
	case "usage-below-zero":
		it.Emit(sdk.Usage{InputTokens: -1})
	case "sound":
		it.Emit(sdk.Usage{InputTokens: 10})
		it.Emit(sdk.Usage{InputTokens: -6})
	case "parser-panics":
		cli.Parse = func(line []byte) error { panic("unexpected " + string(line[:1])) }
	}
	err := cli.Run(ctx, it)
	if a.is("cancel-panics") && ctx.Err() != nil {
		panic("cancelled")
	}
	if a.is("always-succeeds") {
		return nil
	}
	return err
}

// modelAgent runs no program, and calls its model itself. It tells how it would
// reach its vendor, without trying.
var modelAgent = sdk.AgentProvider[struct{}]{
	Name: "model", Env: []sdk.Variable{{Name: "MODEL_KEY", Secret: true}, {Name: "MODEL_URL", Endpoint: true}},
	Run: func(ctx context.Context, _ agentConfig, it *sdk.Iteration) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, it.Env["MODEL_URL"], strings.NewReader(it.Prompt))
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: "model.invalid"}})
		return sdk.Failf(sdk.FailureLogin, "%s, and the proxy is %v", response.Status, proxy)
	},
}
