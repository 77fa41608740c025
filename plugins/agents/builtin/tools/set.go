package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/suggest"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/inside"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Options describe a [Set].
type Options struct {
	// SandboxID goes into events. Workspace is the absolute path at which the sandbox's
	// commands start; without it, only relative paths are taken. Each defaults to
	// what the sandbox's method ID or Workspace says, if it has one.
	SandboxID, Workspace string
	// Only names the tools to offer. Nil means all.
	Only []string
	// Approve is asked before each call, and its error refuses that call.
	Approve func(ctx context.Context, tool string, target Target) error
	// RefuseLinks refuses a path that leads through a symbolic link, and names the real
	// one. Set it where calls are judged by path, or a link would get round the rules.
	RefuseLinks bool
	// OnEvent gets one event at a time.
	OnEvent func(Event)
}

// Set is the tools for one sandbox. It is safe for concurrent use.
type Set struct {
	sandbox sdk.Executor
	options Options
	tools   []Tool
	shells  *shells

	// changing keeps one change of a file from undoing another.
	changing sync.Mutex
	emitting sync.Mutex
}

// NewSet runs nothing in the sandbox: the first approved call does.
func NewSet(sandbox sdk.Executor, options Options) (*Set, error) {
	if sandbox == nil {
		return nil, errors.New("tools need a sandbox: give one, a Lazy one or a RunFunc")
	}
	s := &Set{sandbox: sandbox, options: options, shells: newShells()}
	all := slices.Concat(s.shellTools(), s.fileTools(), s.searchTools())
	for _, name := range options.Only {
		if _, err := find(all, name); err != nil {
			return nil, err
		}
	}
	for _, tool := range all {
		if options.Only == nil || slices.Contains(options.Only, tool.Name) {
			s.tools = append(s.tools, s.guarded(tool))
		}
	}
	return s, nil
}

// Tools returns the set's tools, always in the same order.
func (s *Set) Tools() []Tool { return slices.Clone(s.tools) }

// Call calls a tool by its name.
func (s *Set) Call(ctx context.Context, name string, arguments json.RawMessage) (string, error) {
	tool, err := find(s.tools, name)
	if err != nil {
		return "", err
	}
	return tool.Call(ctx, arguments)
}

// Close ends the set's commands, those in the background too, and returns when they
// are gone. The sandbox stays open. It may be called twice.
func (s *Set) Close() error {
	s.shells.close()
	return nil
}

func find(tools []Tool, name string) (Tool, error) {
	var names []string
	for _, tool := range tools {
		if tool.Name == name {
			return tool, nil
		}
		names = append(names, tool.Name)
	}
	return Tool{}, fmt.Errorf("there is no tool %.100q; %s", name, suggest.Hint(name, names))
}

func (s *Set) guarded(tool Tool) Tool {
	call := tool.Call
	tool.Call = func(ctx context.Context, arguments json.RawMessage) (string, error) {
		if s.shells.life.Err() != nil {
			return "", errClosed
		}
		if s.options.Approve != nil {
			target, err := tool.Touches(arguments)
			if err == nil {
				err = s.options.Approve(ctx, tool.Name, target)
			}
			if err != nil {
				return "", err
			}
		}
		return call(ctx, arguments)
	}
	return tool
}

func (s *Set) emit(event Event) {
	if s.options.OnEvent == nil {
		return
	}
	s.emitting.Lock()
	defer s.emitting.Unlock()
	event.Sandbox, event.Time = inside.ID(s.sandbox, s.options.SandboxID), time.Now().UTC()
	s.options.OnEvent(event)
}

func reading(tool Tool) Tool {
	tool.Parallel = true
	return tool
}

func changing(tool Tool) Tool {
	tool.ChangesFiles = true
	return tool
}
