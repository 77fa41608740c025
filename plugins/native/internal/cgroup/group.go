package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// cpuPeriod is the kernel's default, in microseconds.
	cpuPeriod = 100_000
	// admitAttempts outlasts the sweeps of other sandboxes, which take a group until it has its process.
	admitAttempts = 100
)

// Group is one folder of a sandbox's. Version 1 needs one for each controller.
type Group struct {
	Dir string
	// Inside is where programs in a container look for it.
	Inside string

	v1       bool
	settings []setting
}

type setting struct {
	controller  Controller
	file, value string
	// optional ones are missing from a kernel that does not count swap.
	optional bool
}

// Plan returns the groups that enforce what they can of the limits, and the rest.
func (parents Parents) Plan(name string, l sdk.Limits) (groups []Group, rest sdk.Limits) {
	add := func(controller Controller, v1, v2 []setting) {
		parent := parents[controller]
		group, settings := Group{Dir: filepath.Join(parent.Dir, name), Inside: "/sys/fs/cgroup", v1: parent.V1}, v2
		if parent.V1 {
			group.Inside, settings = filepath.Join(group.Inside, string(controller)), v1
		}
		at := slices.IndexFunc(groups, func(g Group) bool { return g.Inside == group.Inside })
		if at < 0 {
			at, groups = len(groups), append(groups, group)
		}
		for _, s := range settings {
			s.controller = controller
			groups[at].settings = append(groups[at].settings, s)
		}
	}
	if _, offered := parents[Memory]; offered && l.MemoryBytes > 0 {
		size := strconv.FormatInt(l.MemoryBytes, 10)
		add(Memory,
			[]setting{{file: "memory.limit_in_bytes", value: size}, {file: "memory.memsw.limit_in_bytes", value: size, optional: true}},
			[]setting{{file: "memory.max", value: size}, {file: "memory.swap.max", value: "0", optional: true}})
		l.MemoryBytes = 0
	}
	if _, offered := parents[Pids]; offered && l.Processes > 0 {
		both := []setting{{file: "pids.max", value: strconv.FormatInt(l.Processes, 10)}}
		add(Pids, both, both)
		l.Processes = 0
	}
	if _, offered := parents[CPU]; offered && l.CPUs > 0 {
		quota := strconv.Itoa(int(l.CPUs * cpuPeriod))
		add(CPU, []setting{{file: "cpu.cfs_quota_us", value: quota}}, []setting{{file: "cpu.max", value: fmt.Sprint(quota, " ", cpuPeriod)}})
		l.CPUs = 0
	}
	return groups, l
}

// Admit makes the group if it is not there, and moves a process into it.
func (g Group) Admit(pid int) (err error) {
	for range admitAttempts {
		if err = g.admit(pid); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENODEV) {
			break
		}
	}
	return err
}

// Sweep removes the groups beside this one that are so named and have no process.
func (g Group) Sweep(named *regexp.Regexp) {
	parent := filepath.Dir(g.Dir)
	entries, _ := os.ReadDir(parent) // They cost little, and the next sweep may do better.
	for _, entry := range entries {
		if named.MatchString(entry.Name()) {
			_ = unix.Rmdir(filepath.Join(parent, entry.Name())) // The kernel refuses for one that is in use.
		}
	}
}

func (g Group) admit(pid int) error {
	if err := os.Mkdir(g.Dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	for _, s := range g.settings {
		if err := g.enable(s.controller); err != nil {
			return err
		}
		if err := write(g.Dir, s.file, s.value); err != nil && (!s.optional || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	return write(g.Dir, "cgroup.procs", strconv.Itoa(pid))
}

func (g Group) enable(controller Controller) error {
	parent := filepath.Dir(g.Dir)
	if g.v1 || slices.Contains(strings.Fields(read(parent, "cgroup.subtree_control")), string(controller)) {
		return nil
	}
	return write(parent, "cgroup.subtree_control", "+"+string(controller))
}

func write(dir, name, value string) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}
