package bridgehost

import (
	"cmp"
	"context"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/sandcastle-go/sandcastle/internal/bridge"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
)

// The values of a file event's change.
const (
	written  = "written"
	deleted  = "deleted"
	restored = "restored"
)

func (c *connection) readFile(ctx context.Context, p bridge.FileRead) (bridge.File, error) {
	a, err := c.attachment(p.SandboxID)
	if err != nil {
		return bridge.File{}, err
	}
	content, err := a.tools.ReadFile(ctx, p.Path)
	if err == nil && !p.Binary && !utf8.Valid(content) {
		err = bridge.Errorf(bridge.CodeInvalid, "%q is not UTF-8 text: set binary, to get it in base64", p.Path)
	}
	return bridge.File{Content: bridge.Data{Bytes: content, Text: !p.Binary}}, err
}

func (c *connection) writeFile(ctx context.Context, p bridge.FileWrite) (bridge.None, error) {
	a, err := c.attachment(p.SandboxID)
	if err == nil && p.Content == nil {
		err = bridge.Errorf(bridge.CodeInvalid, `fs.write needs content: for an empty file, ""`)
	}
	if err == nil {
		err = a.tools.WriteFile(ctx, p.Path, p.Content.Bytes)
	}
	if err == nil {
		a.emit(bridge.Event{Kind: bridge.EventFile, Path: a.relative(p.Path), Change: written, Size: new(int64(len(p.Content.Bytes)))})
	}
	return bridge.None{}, err
}

func (c *connection) listFiles(ctx context.Context, p bridge.AtPath) (bridge.Folder, error) {
	a, err := c.attachment(p.SandboxID)
	if err != nil {
		return bridge.Folder{}, err
	}
	entries, err := a.tools.List(ctx, cmp.Or(p.Path, "."))
	folder := bridge.Folder{Entries: make([]bridge.Entry, len(entries))}
	for i, entry := range entries {
		folder.Entries[i] = bridge.Entry(entry)
	}
	return folder, err
}

// relative spells a path in the workspace as events do.
func (a *attachment) relative(name string) string {
	if name = path.Clean(name); name == a.box.Workspace() {
		return "."
	}
	return strings.TrimPrefix(name, a.box.Workspace()+"/")
}

func (a *attachment) checkpoints() *checkpoint.Store {
	return checkpoint.New(a.box, checkpoint.Options{})
}

func (c *connection) createCheckpoint(ctx context.Context, p bridge.NewCheckpoint) (checkpoint.Checkpoint, error) {
	a, err := c.attachment(p.SandboxID)
	if err != nil {
		return checkpoint.Checkpoint{}, err
	}
	return a.checkpoints().Create(ctx, checkpoint.Details{Label: p.Label, Summary: p.Summary, Metadata: p.Metadata})
}

func (c *connection) listCheckpoints(ctx context.Context, p bridge.InSession) (bridge.Checkpoints, error) {
	a, err := c.attachment(p.SandboxID)
	if err != nil {
		return bridge.Checkpoints{}, err
	}
	all, err := a.checkpoints().List(ctx)
	return bridge.Checkpoints{Checkpoints: append([]checkpoint.Checkpoint{}, all...)}, err
}

func (c *connection) restoreCheckpoint(ctx context.Context, p bridge.Restoration) (bridge.Restored, error) {
	a, err := c.attachment(p.SandboxID)
	if err != nil {
		return bridge.Restored{}, err
	}
	undo, err := a.checkpoints().Restore(ctx, p.Checkpoint)
	if err == nil {
		a.emit(bridge.Event{Kind: bridge.EventFile, Path: ".", Change: restored})
	}
	return bridge.Restored{Undo: undo}, err
}
