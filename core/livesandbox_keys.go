package core

import (
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// These are the variables of the agents that come with Sandcastle. They are listed,
// since a sandbox may be made before its agents are known, and since asking every
// plugin would slow every run.
var (
	usualKeys = strings.Fields(`ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_OAUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN CODEX_API_KEY
		COPILOT_GITHUB_TOKEN COPILOT_PROVIDER_API_KEY COPILOT_PROVIDER_BEARER_TOKEN CURSOR_API_KEY DEEPSEEK_API_KEY GEMINI_API_KEY
		GOOGLE_GENERATIVE_AI_API_KEY GROQ_API_KEY LLM_API_KEY MISTRAL_API_KEY OPENAI_API_KEY OPENCODE_API_KEY OPENROUTER_API_KEY XAI_API_KEY`)
	usualEndpoints = strings.Fields(`ANTHROPIC_BASE_URL COPILOT_GH_HOST COPILOT_PROVIDER_BASE_URL CURSOR_API_ENDPOINT DEEPSEEK_BASE_URL
		GOOGLE_GEMINI_BASE_URL GROQ_BASE_URL LLM_BASE_URL MISTRAL_BASE_URL OPENAI_BASE_URL OPENROUTER_BASE_URL XAI_BASE_URL`)
)

// guardsKeys reports whether keys go only to the agents that they are for.
func (s *liveSandbox) guardsKeys() bool {
	return s.request.brokersKeys() && !s.request.sandbox.unconfined()
}

// keys are the variables that only an agent may get.
func (s *liveSandbox) keys(r *request) []string {
	if !s.guardsKeys() {
		return nil
	}
	keys := slices.Clone(usualKeys)
	if r.agent != nil {
		keys = append(keys, r.agent.KeysOfPlugin()...)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// foreignKeys are the other agents'. One that declares no key may need any.
func (s *liveSandbox) foreignKeys(r *request) []string {
	own := r.declaredWhere((*pb.Variable).GetSecret)
	if len(own) == 0 {
		return nil
	}
	return slices.DeleteFunc(s.keys(r), func(name string) bool { return slices.Contains(own, name) })
}

func (r *request) declaredWhere(is func(*pb.Variable) bool) (names []string) {
	for _, variable := range r.declared() {
		if is(variable) {
			names = append(names, variable.GetName())
		}
	}
	return names
}

func (r *request) declared() []*pb.Variable {
	if r.agent == nil {
		return nil
	}
	return r.agent.Description.GetAgent().GetEnv()
}

// withoutKeys takes every agent's keys out of env.
func (r *request) withoutKeys(env environment.Vars) environment.Vars {
	return without(env, usualKeys, r.agent.KeysOfPlugin())
}

// betweenTurns is the agent's env for a command of ours at a time when no broker stands in
// for its keys. What an agent has left in the sandbox can read any command's variables.
func (r *request) betweenTurns(env environment.Vars) environment.Vars {
	return without(r.withoutKeys(env), r.declaredWhere((*pb.Variable).GetHostOnly))
}
