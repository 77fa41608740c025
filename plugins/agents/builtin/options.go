package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/suggest"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/model"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	defaultMaxSteps = 1000
	maxPromptBytes  = 16 << 20
)

// Model chooses a model and its endpoint.
type Model struct {
	// Name, BaseURL and APIKey default to LLM_MODEL, LLM_BASE_URL and LLM_API_KEY. With no
	// URL the endpoint is the vendor's own, for which its usual key variable serves too.
	Name, BaseURL, APIKey string
	// Protocol is guessed from the URL and the name, if it is empty.
	Protocol Protocol
	// Effort is how hard the model thinks, in the vendor's terms.
	Effort string
	// ContextWindow is in tokens: by default 200,000 for Anthropic and 128,000 for OpenAI.
	ContextWindow int
	// MaxOutputTokens bounds one reply.
	MaxOutputTokens int
	// Retries is how often a request is made again; 4 if nil.
	Retries *int
	// Timeout is how long the endpoint may send nothing; ten minutes if 0.
	Timeout time.Duration
	// Transport is [http.DefaultTransport] if nil.
	Transport http.RoundTripper
}

func (m Model) config() model.Config {
	return model.Config{
		Name: m.Name, BaseURL: m.BaseURL, APIKey: m.APIKey, Protocol: model.Protocol(m.Protocol), Effort: m.Effort, ContextWindow: m.ContextWindow,
		MaxOutputTokens: m.MaxOutputTokens, Retries: m.Retries, Timeout: m.Timeout, Transport: m.Transport,
	}
}

// Protocol is how an endpoint is spoken to.
type Protocol string

// Anthropic is that vendor's Messages protocol. OpenAI is Chat Completions, which most
// other servers speak too.
const (
	Anthropic Protocol = "anthropic"
	OpenAI    Protocol = "openai"
)

// Options describe an [Agent]. All may be left out.
type Options struct {
	Model Model
	// Getenv is where the Model's defaults come from: [os.Getenv] if nil.
	Getenv func(name string) string
	// Instructions end the system prompt.
	Instructions string

	// Sandbox is where the sandbox tools work, and without one there are none. Workspace
	// is the absolute path at which its commands start, for one that has no such method.
	Sandbox   sdk.Executor
	Workspace string
	// Tools are the program's own, which run in this process. See [tools.New].
	Tools []tools.Tool
	// OnlyTools names the tools to offer, of any kind. Nil means all.
	OnlyTools []string
	// AnswerSchema is the JSON Schema that [Result.Answer] must fit. See [SchemaOf].
	AnswerSchema json.RawMessage
	// MaxSteps bounds the model's replies in one turn: 1,000 if 0.
	MaxSteps int

	// UserDir is a folder on the host with the user's tracks/NAME/TRACK.md and agents/NAME.md.
	// The project's are in the workspace's .sandcastle.
	UserDir string
	// MaxSubagents is how many work at once, over all sessions: 5 if 0.
	MaxSubagents int

	Permissions Permissions
	// Approve decides on the calls whose verdict is [Ask], one at a time. Without it they are denied.
	Approve func(context.Context, Approval) (bool, error)
	// AskUser answers the model's questions, one at a time. Without it there is no tool ask_user.
	AskUser func(ctx context.Context, question string, choices []string) (string, error)
	// Secrets are kept out of the audit, as the model's key is.
	Secrets []string

	// Storage keeps the sessions: by default a temporary folder, until [Agent.Close].
	Storage Storage
	// Sinks get each event that is stored, and Audit those of [KindDecision] alone.
	Sinks []Sink
	Audit Sink
	// Checkpoints says when to make one: before-turn (the default), before-tool or after-turn.
	Checkpoints []checkpoint.Reason

	// Disable switches features off.
	Disable []Feature
}

// Feature is something that is on unless [Options.Disable] names it.
type Feature string

// The features.
const (
	FeatureCaching     Feature = "caching"
	FeatureCompaction  Feature = "compaction"
	FeatureSpill       Feature = "spill"
	FeatureCheckpoints Feature = "checkpoints"
	FeatureAskUser     Feature = "ask-user"
	FeatureTracks      Feature = "tracks"
	FeatureTasks       Feature = "tasks"
	FeatureSubagents   Feature = "subagents"
)

var features = []Feature{
	FeatureCaching, FeatureCompaction, FeatureSpill, FeatureCheckpoints, FeatureAskUser, FeatureTracks, FeatureTasks, FeatureSubagents,
}

func (o *Options) has(feature Feature) bool { return !slices.Contains(o.Disable, feature) }

// Validate judges the options that are given. It reads no variable and reaches no sandbox.
func (o Options) Validate() error {
	if o.MaxSteps < 0 {
		return errors.New("the most steps in a turn cannot be negative")
	}
	if o.MaxSubagents < 0 {
		return errors.New("the most subagents at once cannot be negative: disable the feature subagents to have none")
	}
	return errors.Join(
		o.Model.config().Check(), o.Permissions.rules().Check(), checkTools(o.Tools),
		checkNames("feature", o.Disable, features),
		checkNames("time for a checkpoint", o.Checkpoints, []checkpoint.Reason{checkpoint.BeforeTurn, checkpoint.BeforeTool, checkpoint.AfterTurn}),
	)
}

func checkNames[S ~string](what string, given, known []S) error {
	var names []string
	for _, name := range known {
		names = append(names, string(name))
	}
	for _, name := range given {
		if !slices.Contains(known, name) {
			return fmt.Errorf("there is no %s %.100q; %s", what, name, suggest.Hint(string(name), names))
		}
	}
	return nil
}
