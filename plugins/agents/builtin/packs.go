package builtin

import (
	"context"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/packs"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/tracks"
)

func (s *Session) tracks(ctx context.Context) (extension, error) {
	all, err := s.readPacks(ctx, tracks.Files)
	return extension{tools: tracks.Tools(all)}, err
}

func (s *Session) readPacks(ctx context.Context, kind packs.Kind) ([]packs.Pack, error) {
	source := packs.Source{UserDir: s.agent.options.UserDir, Sandbox: s.agent.options.Sandbox}
	if s.agent.sandboxIsUnmade() {
		source.Sandbox = nil
	}
	all, problems := kind.Read(ctx, source)
	if ctx.Err() == nil && s.role.parent == nil {
		for _, problem := range problems {
			s.notice(problem.Error())
		}
	}
	return all, context.Cause(ctx)
}
