package conformance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

const keptHome = "/kept/home"

type serviceOptions struct {
	// Native is the plugin that really runs the commands.
	Native string `json:"native"`
}

type serviceConfig = sdk.Config[serviceOptions]

// service is a sandbox provider with every capability but root. It keeps each
// sandbox as a folder, and each connection is a native sandbox around that.
type service struct {
	fault
	isolation sdk.Isolation
	dir       string
}

// record is what the service knows of a sandbox.
type record struct {
	Workspace string
	Mounts    []sdk.Mount
	Network   sdk.NetworkMode
	Limits    sdk.Limits
	EndsAt    time.Time
}

func (s service) provider(name string) sdk.Provider {
	return sdk.SandboxProvider[serviceOptions]{
		Name: name, Summary: s.pick("summary-of-two-lines", "one\ntwo", "one"), HostEnv: []string{"SERVICE_TOKEN"},
		Isolation: s.isolation, Root: s.is("root-ignored"), Terminal: true, NetworkModes: []sdk.NetworkMode{sdk.NetworkOpen, sdk.NetworkNone},
		Tunnels: true, Limits: true,
		Validate: func(serviceConfig) ([]string, error) { return []string{s.pick("powers-change", unique(), "none")}, nil },
		Explain: func(context.Context, serviceConfig) ([]string, error) {
			return []string{s.pick("fact-of-two-lines", "one\ntwo", "one")}, nil
		},
		Create: s.create, Destroy: s.destroy, Attach: s.attach, Extend: s.extend, List: s.list,
		ExposePort: func(_ context.Context, _ serviceConfig, _ sdk.SandboxRef, port uint16) (sdk.Endpoint, error) {
			return sdk.Endpoint{URL: fmt.Sprint(s.pick("url-without-scheme", "", "http://"), "127.0.0.1:", port)}, nil
		},
		BuildImage: func(_ context.Context, _ serviceConfig, r sdk.BuildRequest) (string, error) {
			return r.Name, os.WriteFile(filepath.Join(s.dir, r.Name), nil, 0o600)
		},
		RemoveImage: func(_ context.Context, _ serviceConfig, name string) (string, bool, error) {
			return name, os.Remove(filepath.Join(s.dir, name)) == nil || s.is("always-removed"), nil
		},
	}
}

func (s service) file(id, name string) string { return filepath.Join(s.dir, id, name) }

func (s service) save(id string, r record) error {
	data, err := json.Marshal(r)
	return errors.Join(err, os.WriteFile(s.file(id, "record"), data, 0o600))
}

func (s service) load(id string) (r record, err error) {
	data, err := os.ReadFile(s.file(id, "record"))
	if err != nil {
		return r, sdk.Failf(sdk.FailureGone, "there is no sandbox %s", id)
	}
	return r, json.Unmarshal(data, &r)
}

func (s service) create(ctx context.Context, c serviceConfig, request sdk.CreateRequest) (sdk.Sandbox, error) {
	r := record{
		Workspace: cmp.Or(request.Workspace, s.file(s.pick("one-workspace", "", request.ID), "workspace")),
		Mounts:    request.Mounts, Network: request.NetworkMode, Limits: request.Limits, EndsAt: time.Now().Add(request.Lifetime),
	}
	for i := range r.Mounts {
		r.Mounts[i].ReadOnly = r.Mounts[i].ReadOnly && !s.is("mounts-writable")
	}
	switch s.fault {
	case "mounts-ignored":
		r.Mounts = nil
	case "network-mode-ignored":
		r.Network = sdk.NetworkOpen
	case "tmp-unbounded":
		r.Limits.TmpBytes = 0
	case "open-is-none":
		if r.Network == sdk.NetworkOpen {
			r.Network = sdk.NetworkNone
		}
	case "workspace-not-shared":
		r.Workspace, r.Mounts = s.file(request.ID, "workspace"), nil
	case "needs-state-dir":
		_ = os.WriteFile(filepath.Join(request.StateDir, "state"), nil, 0o600)
	}
	if err := errors.Join(os.MkdirAll(r.Workspace, 0o755), os.MkdirAll(s.file(request.ID, "home"), 0o755), s.save(request.ID, r)); err != nil {
		return nil, err
	}
	return s.connect(ctx, c, request.ID, r)
}

func (s service) attach(ctx context.Context, c serviceConfig, request sdk.AttachRequest) (sdk.Sandbox, error) {
	r, err := s.load(request.ID)
	_, noState := os.Stat(filepath.Join(request.StateDir, "state"))
	switch {
	case err != nil && s.is("attach-replaces"):
		return s.create(ctx, c, sdk.CreateRequest{ID: request.ID})
	case err != nil:
		return nil, err
	case s.is("needs-state-dir") && noState != nil:
		return nil, noState
	case string(request.Handle) != "1":
		return nil, sdk.Failf(sdk.FailureInvalid, "the handle is corrupt")
	case s.is("attach-loses-home"):
		_ = errors.Join(os.RemoveAll(s.file(request.ID, "home")), os.Mkdir(s.file(request.ID, "home"), 0o755))
	}
	return s.connect(ctx, c, request.ID, r)
}

func (s service) connect(ctx context.Context, c serviceConfig, id string, r record) (sdk.Sandbox, error) {
	native, err := pluginhost.Start(ctx, c.Options.Native, "native", "", nil)
	if err != nil {
		return nil, err
	}
	state, err := os.MkdirTemp(s.dir, "state")
	if err != nil {
		return nil, err
	}
	request := &pb.CreateRequest{Id: unique(), Workspace: []byte(r.Workspace), NetworkMode: r.Network, StateDir: []byte(state)}
	request.Limits = &pb.Limits{MemoryBytes: uint64(r.Limits.MemoryBytes), Processes: uint32(r.Limits.Processes), TmpBytes: uint64(r.Limits.TmpBytes)}
	for _, m := range slices.Concat(r.Mounts, []sdk.Mount{{Host: s.file(id, "home"), Sandbox: keptHome}}) {
		request.Mounts = append(request.Mounts, &pb.Mount{Host: []byte(m.Host), Sandbox: []byte(m.Sandbox), ReadOnly: m.ReadOnly})
	}
	inner, err := native.Create(ctx, nil, request, func(string) {})
	if err != nil {
		return nil, err
	}
	return &connection{fault: s.fault, native: native, innerRef: &pb.SandboxRef{Id: request.GetId(), StateDir: request.GetStateDir()}, inner: inner, record: r, token: c.HostEnv["SERVICE_TOKEN"], forget: func() {
		_ = os.Remove(s.file(id, "record"))
	}}, nil
}

func (s service) destroy(_ context.Context, _ serviceConfig, sandbox sdk.SandboxRef) error {
	if _, err := s.load(sandbox.ID); err != nil && s.is("destroy-needs-sandbox") {
		return err
	}
	if len(sandbox.Handle) == 0 && s.is("destroy-needs-handle") || s.is("destroy-does-nothing") {
		return nil
	}
	return os.RemoveAll(s.file(sandbox.ID, ""))
}

func (s service) extend(_ context.Context, _ serviceConfig, sandbox sdk.SandboxRef, lifetime time.Duration) (time.Time, error) {
	r, err := s.load(sandbox.ID)
	if err != nil || s.is("extend-does-nothing") {
		return r.EndsAt, err
	}
	r.EndsAt = time.Now().Add(lifetime)
	return r.EndsAt, s.save(sandbox.ID, r)
}

func (s service) list(context.Context, serviceConfig) (all []sdk.Listing, err error) {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		if r, err := s.load(entry.Name()); err == nil && !s.is("list-empty") {
			all = append(all, sdk.Listing{ID: entry.Name(), Handle: []byte(s.pick("listed-without-handle", "", "1")), EndsAt: r.EndsAt})
		}
	}
	return all, err
}

// filtered is a writer that changes what it is given.
type filtered struct {
	io.Writer
	change func([]byte) []byte
}

func (f filtered) Write(p []byte) (int, error) {
	_, err := f.Writer.Write(f.change(bytes.Clone(p)))
	return len(p), err
}
