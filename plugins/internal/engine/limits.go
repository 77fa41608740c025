package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/docker/docker/api/types/container"

	"github.com/sandcastle-go/sandcastle/plugins/internal/limits"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func (s *settings) parseLimits() (err error) {
	s.limits, err = limits.Parse(s.CPUs, s.Memory, s.Pids)
	s.setResources()
	return err
}

// tighten lays a request's limits over the options.
func (s *settings) tighten(asked sdk.Limits) (err error) {
	if s.limits, err = limits.Tighten(s.limits, asked); err != nil {
		return err
	}
	s.setResources()
	if asked.TmpBytes > 0 {
		s.tmpfs["/tmp"] = slices.Concat([]string{"mode=1777"}, s.tmpfs["/tmp"], []string{fmt.Sprint("size=", asked.TmpBytes)})
	}
	if asked.Hardened {
		s.ReadOnly, s.CapAdd = true, nil
	}
	// A volume would be on the engine's disk, with no bound.
	if asked.Hardened && asked.TmpBytes > 0 {
		s.tmpfs[home] = []string{fmt.Sprint("size=", asked.TmpBytes)}
	}
	return nil
}

func (s *settings) setResources() {
	s.resources.NanoCPUs = int64(s.limits.CPUs * 1e9)
	// Left alone, the engine would allow as much again in swap.
	s.resources.Memory, s.resources.MemorySwap = s.limits.MemoryBytes, s.limits.MemoryBytes
	if s.limits.Processes > 0 {
		s.resources.PidsLimit = new(s.limits.Processes)
	}
}

// confirmLimits is needed because an engine without cgroups drops limits with only a warning.
func (e *engine) confirmLimits(ctx context.Context, name string, asked sdk.Limits) error {
	if asked.MemoryBytes == 0 && asked.Processes == 0 && asked.CPUs == 0 {
		return nil
	}
	box, err := e.ContainerInspect(ctx, name)
	if err != nil {
		return fmt.Errorf("reading the container's limits: %w", err)
	}
	var got container.Resources
	if box.ContainerJSONBase != nil && box.HostConfig != nil {
		got = box.HostConfig.Resources
	}
	if asked.MemoryBytes > 0 && got.Memory <= 0 || asked.Processes > 0 && (got.PidsLimit == nil || *got.PidsLimit <= 0) ||
		asked.CPUs > 0 && got.NanoCPUs <= 0 && got.CPUQuota <= 0 {
		return sdk.Failf(sdk.FailureUnavailable,
			"the engine cannot limit memory, processes and CPU, as a rootless one cannot unless cgroup v2 is delegated to it; delegate that, or use --sandbox native")
	}
	return nil
}
