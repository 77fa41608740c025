package sdk

import (
	"context"
	"errors"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

func (p AgentProvider[O]) bind() (*provider, error) {
	if p.Run == nil {
		return nil, errors.New("an agent provider needs Run")
	}
	traits := &pb.AgentTraits{
		Hosts: p.Hosts, Program: p.Program, Install: p.Install, MaxPromptBytes: p.MaxPromptBytes,
		ReportsTokens: p.ReportsTokens, ReportsCost: p.ReportsCost, ReportsOption: p.ReportsOption,
		Prepare: p.Prepare != nil, Interactive: p.Interact != nil, Sessions: p.LocateSession != nil, Fork: p.LocateSession != nil && p.Forks,
	}
	for _, v := range p.Env {
		variable := &pb.Variable{Name: v.Name, Secret: v.Secret, Endpoint: v.Endpoint, HostOnly: v.HostOnly}
		if r := v.Route; r != nil {
			variable.Route = &pb.KeyRoute{Headers: r.Headers, Endpoint: r.Endpoint, DefaultUrl: r.DefaultURL, Prefix: r.Prefix, UnlessOption: r.UnlessOption}
		}
		traits.Env = append(traits.Env, variable)
	}
	bound, err := bindCommon(&pb.Provider{
		Name: p.Name, Summary: p.Summary, HostEnv: p.HostEnv, Kind: &pb.Provider_Agent{Agent: traits},
	}, p.Validate, p.Check, p.Explain)
	if err != nil {
		return nil, err
	}
	bound.run = erase(true, func(ctx context.Context, config Config[O], iteration *Iteration) (struct{}, error) {
		return struct{}{}, p.Run(ctx, config, iteration)
	})
	bound.prepare = erase(traits.Prepare, func(ctx context.Context, config Config[O], r *pb.PrepareRequest) (Preparation, error) {
		return p.Prepare(ctx, config, situationFromWire(r.GetSituation()), r.GetInteractive())
	})
	bound.interact = erase(traits.Interactive, func(ctx context.Context, config Config[O], r *pb.InteractRequest) (Interaction, error) {
		return p.Interact(ctx, config, situationFromWire(r.GetSituation()), string(r.GetPrompt()))
	})
	bound.locateSession = erase(traits.Sessions, func(ctx context.Context, config Config[O], r *pb.LocateSessionRequest) (SessionLocation, error) {
		return p.LocateSession(ctx, config, situationFromWire(r.GetSituation()), r.GetId())
	})
	return bound, nil
}

// agentServer serves AgentService.
type agentServer struct {
	pb.UnimplementedAgentServiceServer
	providers providers
}

func (s *agentServer) Run(stream pb.AgentService_RunServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	start := first.GetStart()
	prompt, err := receivePrompt(stream)
	if err != nil {
		return err
	}

	sandbox := &hostSandbox{send: wire.Serialize(stream.Send), commands: map[uint64]*hostCommand{}}
	var lost context.CancelCauseFunc
	sandbox.alive, lost = context.WithCancelCause(stream.Context())
	defer lost(nil)
	questions := newQuestioner(sandbox)
	go func() { lost(sandbox.dispatch(stream, questions.hear)) }()

	iteration := &Iteration{Executor: sandbox, Emit: sandbox.emit, Situation: situationFromWire(start.GetSituation()), Prompt: prompt}
	if start.GetAttended() {
		iteration.Ask = questions.ask
	}
	_, err = call(sandbox.alive, s.providers, start.GetConfig(), iteration, func(p *provider) erased[*Iteration, struct{}] { return p.run })
	return err
}

func (s *agentServer) Prepare(ctx context.Context, request *pb.PrepareRequest) (*pb.PrepareResponse, error) {
	preparation, err := call(ctx, s.providers, request.GetConfig(), request, func(p *provider) erased[*pb.PrepareRequest, Preparation] { return p.prepare })
	response := &pb.PrepareResponse{Secrets: preparation.Secrets}
	for _, f := range preparation.Files {
		response.Files = append(response.Files, &pb.HomeFile{Path: []byte(f.Path), Content: f.Content, Temporary: f.Temporary, IfAbsent: f.IfAbsent})
	}
	return response, err
}

func (s *agentServer) Interact(ctx context.Context, request *pb.InteractRequest) (*pb.InteractResponse, error) {
	interaction, err := call(ctx, s.providers, request.GetConfig(), request, func(p *provider) erased[*pb.InteractRequest, Interaction] { return p.interact })
	return &pb.InteractResponse{Command: interaction.Command.start(), SessionId: interaction.SessionID}, err
}

func (s *agentServer) LocateSession(ctx context.Context, request *pb.LocateSessionRequest) (*pb.LocateSessionResponse, error) {
	location, err := call(ctx, s.providers, request.GetConfig(), request, func(p *provider) erased[*pb.LocateSessionRequest, SessionLocation] { return p.locateSession })
	return &pb.LocateSessionResponse{Export: location.Export.start(), Import: location.Import.start(), HostPath: []byte(location.HostPath)}, err
}

func situationFromWire(s *pb.Situation) Situation {
	return Situation{
		Workspace: string(s.GetWorkspace()), Home: string(s.GetHome()), Env: envMap(s.GetEnv()),
		Resume: s.GetResume(), Fork: s.GetFork(), Unconfined: s.GetUnconfined(),
	}
}

func receivePrompt(stream pb.AgentService_RunServer) (string, error) {
	var prompt strings.Builder
	for {
		request, err := stream.Recv()
		if err != nil || request.GetPromptEnd() != nil {
			return prompt.String(), err
		}
		prompt.Write(request.GetPrompt())
	}
}
