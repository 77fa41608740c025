package core

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/egress"
	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/python"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

var indexVariables = []string{"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"}

// within is the whole life of a sandbox for pip or a script. It has nothing worth
// recovering and ends with its plugin, so it is in no record.
func (s *solver) within(ctx context.Context, spec python.Spec, use func(python.Sandbox) error) (err error) {
	r, provider, id := s.request, s.request.sandbox, newID()
	blame := func(err error) error {
		if err == nil || ctx.Err() != nil {
			return err
		}
		return &SandboxError{Sandbox: provider.Name(), Err: err}
	}
	stateDir := filepath.Join(s.scratch.Dir, "sandbox-"+id)
	if err := os.Mkdir(stateDir, 0o700); err != nil {
		return err
	}
	hosts := r.AllowHosts
	if spec.Installs {
		hosts = slices.Concat(hosts, s.indexHosts())
	}
	link := &network{plan: planNetwork(r.NetworkMode, hosts, provider.Description.GetSandbox())}
	create := &pb.CreateRequest{Id: id, StateDir: []byte(stateDir), Workspace: []byte(spec.Workspace), Mounts: spec.Mounts, Limits: spec.Limits}
	link.plan.apply(create, nil)

	ref := &pb.SandboxRef{Id: id, StateDir: create.GetStateDir()}
	defer func() {
		link.close()
		err = also(err, blame(provider.Destroy(context.WithoutCancel(ctx), provider.options.JSON, ref)))
	}()
	box, err := provider.Create(ctx, provider.options.JSON, create, s.notify)
	if err != nil {
		return blame(err)
	}
	ref.Handle = box.GetHandle()
	link.reportTo(tellHindrances(s.notify, "allow it with"))
	if err := link.open(ctx, box, s.scriptEnv, s.notify); err != nil {
		return blame(err)
	}
	return use(python.Sandbox{Workspace: string(box.GetWorkspace()), Exec: func(ctx context.Context, start *pb.ExecStart, stdio wire.Stdio) (*pb.ExecExit, error) {
		start.Env = append(start.Env, wire.Bytes(link.aim(environment.Vars{}).List())...)
		exit, err := box.Exec(ctx, start, stdio)
		return exit, blame(err)
	}})
}

// indexHosts are those that pip may reach unlisted. One that a repository's config names
// is not among them, since it could be any on the user's own network.
func (s *solver) indexHosts() []string {
	hosts, r := []string{"pypi"}, s.request
	for _, name := range indexVariables {
		value := s.scriptEnv[name]
		if value != os.Getenv(name) && (value != r.Env[name] || value == r.configured.Env[name]) {
			continue
		}
		for address := range strings.FieldsSeq(value) {
			if index, err := url.Parse(address); err == nil {
				host := net.JoinHostPort(index.Hostname(), cmp.Or(index.Port(), map[string]string{"http": "80", "https": "443"}[index.Scheme]))
				if _, err := egress.ParseList([]string{host}); err == nil {
					hosts = append(hosts, host)
				}
			}
		}
	}
	return hosts
}
