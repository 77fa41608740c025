// Package cgroup bounds a sandbox through the control groups that its user may make.
package cgroup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Controller is one of the kernel's.
type Controller string

// The controllers that limits need.
const (
	Memory Controller = "memory"
	Pids   Controller = "pids"
	CPU    Controller = "cpu"
)

// Parent is a group in which the user can make another.
type Parent struct {
	Dir string
	V1  bool
}

// Parents says where each controller is to be had, if anywhere.
type Parents map[Controller]Parent

// Find changes nothing. Root is "/", except in tests.
func Find(root string) Parents {
	top, parents := filepath.Join(root, "sys/fs/cgroup"), Parents{}
	for line := range strings.Lines(read(root, "proc/self/cgroup")) {
		// "ID:CONTROLLERS:PATH", where version 2 names no controller.
		parts := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(parts) < 3 || strings.HasPrefix(parts[2], "/..") {
			continue
		}
		parent, offered := Parent{Dir: filepath.Join(top, parts[1], parts[2]), V1: true}, strings.Split(parts[1], ",")
		if parts[1] == "" {
			parent, offered = delegated(top, parent.Dir)
		}
		for _, controller := range []Controller{Memory, Pids, CPU} {
			if slices.Contains(offered, string(controller)) && writable(parent.Dir) {
				parents[controller] = parent
			}
		}
	}
	return parents
}

// delegated finds the nearest group of version 2 whose children can have controllers.
// One with processes of its own, as ours has, cannot give them any.
func delegated(top, own string) (parent Parent, offered []string) {
	for dir := own; strings.HasPrefix(dir, top) && writable(dir); dir = filepath.Dir(dir) {
		if read(dir, "cgroup.procs") == "" {
			return Parent{Dir: dir}, strings.Fields(read(dir, "cgroup.controllers"))
		}
		// The machine's root is the exception.
		if enabled := strings.Fields(read(dir, "cgroup.subtree_control")); dir == top && len(enabled) > 0 {
			return Parent{Dir: dir}, enabled
		}
	}
	return Parent{}, nil
}

func writable(dir string) bool {
	return dir != "" && unix.Access(dir, unix.W_OK) == nil && unix.Access(filepath.Join(dir, "cgroup.procs"), unix.W_OK) == nil
}

func read(dir, name string) string {
	text, _ := os.ReadFile(filepath.Join(dir, name)) // What cannot be read offers nothing.
	return string(text)
}
