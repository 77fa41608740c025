// Package mounts reads the `mounts` option that bind-mount providers share.
package mounts

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/docker"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const maxMounts = 256

// Option shares a host file or folder with the sandbox.
type Option = docker.Mount

// Bases are the folders that ~ and relative paths start from.
type Bases struct {
	// Repository and HostHome are on the host, and empty where there is none.
	Repository, HostHome string
	// Workspace and Home are in the sandbox.
	Workspace, Home string
}

// Resolve joins the user's mounts with those that a CreateRequest requires, and
// refuses one that would displace any of them. The result has absolute sandbox
// paths, parents first; the workspace itself is not in it.
func Resolve(options []Option, bases Bases, required []sdk.Mount) ([]sdk.Mount, error) {
	if len(options) > maxMounts {
		return nil, fmt.Errorf("mounts: %d are given, and the limit is %d: mount a folder that holds several", len(options), maxMounts)
	}
	var all []sdk.Mount
	for _, m := range required {
		m.Sandbox = bases.inSandbox(m.Sandbox)
		all = append(all, m)
	}
	for _, option := range options {
		m, err := bases.resolve(option, required)
		if err == nil && slices.ContainsFunc(all, func(other sdk.Mount) bool { return other.Sandbox == m.Sandbox }) {
			err = errors.New("another mount has that place; remove one of them")
		}
		if err != nil {
			return nil, fmt.Errorf("cannot mount %q at %q: %w", option.Host, option.Sandbox, err)
		}
		all = append(all, m)
	}
	slices.SortStableFunc(all, func(a, b sdk.Mount) int {
		return cmp.Compare(strings.Count(a.Sandbox, "/"), strings.Count(b.Sandbox, "/"))
	})
	return all, nil
}

// Powers judges the options by themselves and names each mount for Validate. It
// gives the real host path, so that redirecting a link changes the words that
// the user agreed to.
func Powers(options []Option, bases Bases) ([]string, error) {
	resolved, err := Resolve(options, bases, nil)
	if err != nil {
		return nil, err
	}
	var powers []string
	for _, m := range resolved {
		access := "writable"
		if m.ReadOnly {
			access = "read-only"
		}
		powers = append(powers, fmt.Sprintf("mount %s, %s", quoted(m.Host), access))
	}
	return powers, nil
}

func (b Bases) resolve(option Option, required []sdk.Mount) (sdk.Mount, error) {
	target, err := b.Target(option.Sandbox, required)
	if err != nil {
		return sdk.Mount{}, err
	}
	host, err := b.source(option.Host)
	return sdk.Mount{Host: host, Sandbox: target, ReadOnly: option.ReadOnly}, err
}
