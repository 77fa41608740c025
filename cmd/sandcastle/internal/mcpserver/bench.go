package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
)

// bench has the sandbox in which the client itself works: one at a time.
type bench struct {
	*Server

	mu      sync.Mutex
	current *sandbox
	// profile lasts, so that closing a sandbox does not undo the client's choice.
	profile string
	ended   bool
	// closing is held through a close, which the session's end must wait for.
	closing sync.Mutex
}

type openInput struct {
	Profile string `json:"profile,omitempty" jsonschema:"a name from profile_list; by default the config without a profile"`
}

type opened struct {
	Profile   string `json:"profile,omitempty"`
	Branch    string `json:"branch"`
	Workspace string `json:"workspace"`
}

func (b *bench) tools() ([]tool, error) {
	// Any sandbox describes them, without being made.
	model, err := b.sandbox()
	if err != nil {
		return nil, err
	}
	all := []tool{
		inJSON("sandbox_open", adds, "Make the sandbox in which bash and the file tools act, with a profile of your choice. It has a checkout of the "+
			"user's last commit, on a new branch. You need this only to choose a profile: any of those tools makes the sandbox if there is none.", b.open),
		inJSON("sandbox_close", destroys, "Remove the sandbox, and put its commits on its branch in the user's repository, where they can be merged. "+
			"Commit first: uncommitted edits are only kept aside, in preservedWorktreePath. Background commands, checkpoints and ignored files end "+
			"with it. The next call makes a new sandbox, from the user's last commit.", b.close),
	}
	for _, t := range model.set.Tools() {
		effect := destroys
		switch {
		case t.Name == "bash":
			effect = unbounded
		case t.Parallel:
			effect = reads
		}
		// The client has tools of the same names for the user's own files.
		t.Description = "In the Sandcastle sandbox, not in the user's folder. " + t.Description
		t.Call = func(ctx context.Context, arguments json.RawMessage) (string, error) {
			box, err := b.sandbox()
			if err != nil {
				return "", err
			}
			return box.set.Call(ctx, t.Name, arguments)
		}
		all = append(all, tool{t, effect})
	}
	return append(all, b.checkpointTools()...), nil
}

// sandbox returns the current one, which may not have been made yet.
func (b *bench) sandbox() (box *sandbox, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended {
		return nil, errLeft
	}
	if b.current == nil {
		b.current, err = b.newSandbox(b.profile)
	}
	return b.current, err
}

func (b *bench) open(ctx context.Context, in openInput) (opened, error) {
	box, err := b.choose(in.Profile)
	if err != nil {
		return opened{}, err
	}
	err = box.open(ctx)
	return opened{Profile: in.Profile, Branch: box.options.Branch, Workspace: box.lazy.Workspace()}, err
}

func (b *bench) choose(profile string) (*sandbox, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended {
		return nil, errLeft
	}
	if b.current != nil && b.profile == profile {
		return b.current, nil
	}
	next, err := b.newSandbox(profile)
	if err != nil {
		return nil, err
	}
	if b.current != nil && !b.current.retire() {
		return nil, errors.New("a sandbox is open with another profile: call sandbox_close first")
	}
	b.current, b.profile = next, profile
	return next, nil
}

func (b *bench) close(ctx context.Context, _ nothing) (*kept, error) {
	work, err := b.release(ctx)
	if work == nil && err == nil {
		err = errors.New("no sandbox is open")
	}
	return work, err
}

// release returns nil if no sandbox had been made.
func (b *bench) release(ctx context.Context) (*kept, error) {
	b.closing.Lock()
	defer b.closing.Unlock()
	b.mu.Lock()
	box := b.current
	b.current = nil
	b.mu.Unlock()
	if box == nil {
		return nil, nil
	}
	work, err := box.close(context.WithoutCancel(ctx), b.Records)
	if work == nil {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, work)
	}
	b.Notify(work.String())
	return work, nil
}

func (b *bench) end(ctx context.Context) error {
	b.mu.Lock()
	b.ended = true
	b.mu.Unlock()
	_, err := b.release(ctx)
	return err
}
