// Package limits reads the options cpus, memory and pids, which several providers have.
package limits

import (
	"fmt"

	"github.com/docker/go-units"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	minCPUs, maxCPUs = 0.01, 4096
	maxPids          = 1 << 22
	// Below these the guest itself cannot run.
	minPids   = 32
	minMemory = 16 << 20
)

// Parse judges the options. One that is zero or empty is no limit.
func Parse(cpus float64, memory string, pids int) (sdk.Limits, error) {
	l := sdk.Limits{CPUs: cpus, Processes: int64(pids)}
	if memory != "" {
		var err error
		if l.MemoryBytes, err = units.RAMInBytes(memory); err != nil || l.MemoryBytes < minMemory || l.MemoryBytes > units.PiB {
			return l, fmt.Errorf("memory %.300q: give a size from %dm to 1p, such as 512m or 4g", memory, minMemory>>20)
		}
	}
	return l, check(l)
}

func check(l sdk.Limits) error {
	switch {
	case l.CPUs != 0 && !(l.CPUs >= minCPUs && l.CPUs <= maxCPUs):
		return fmt.Errorf("cpus %v: give a number from %v to %d", l.CPUs, minCPUs, maxCPUs)
	case l.Processes != 0 && (l.Processes < minPids || l.Processes > maxPids):
		return fmt.Errorf("pids %d: give a number from %d to %d", l.Processes, minPids, maxPids)
	case l.MemoryBytes != 0 && l.MemoryBytes < minMemory:
		return fmt.Errorf("a memory limit of %d bytes: give %dm or more", l.MemoryBytes, minMemory>>20)
	}
	return nil
}

// Tighten adds what a request asks for to the limits that the options set.
func Tighten(options, asked sdk.Limits) (sdk.Limits, error) {
	if err := check(asked); err != nil {
		return options, sdk.Failf(sdk.FailureInvalid, "%v", err)
	}
	asked.CPUs = lower(options.CPUs, asked.CPUs)
	asked.MemoryBytes = lower(options.MemoryBytes, asked.MemoryBytes)
	asked.Processes = lower(options.Processes, asked.Processes)
	return asked, nil
}

func lower[N int64 | float64](a, b N) N {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}
