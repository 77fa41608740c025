package provider

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/native"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestRequiredMountsHold(t *testing.T) {
	h := newHost(t)
	h.request.Workspace = h.repo
	given := h.request.StateDir + "/given"
	for _, name := range []string{"git/HEAD", "config/prompt.md", "gitfile", "alternates"} {
		h.write(given+"/"+name, name)
	}
	h.write(h.repo+"/deep/er/lib/.git", secret)
	h.write(h.top+"/objects/info/alternates", secret)
	h.request.Mounts = []sdk.Mount{
		{Host: given + "/git", Sandbox: ".git"},
		{Host: given + "/config", Sandbox: ".sandcastle", ReadOnly: true},
		{Host: h.repo + "/deep/er/lib", Sandbox: "deep/er/lib"},
		{Host: given + "/gitfile", Sandbox: "deep/er/lib/.git", ReadOnly: true},
		{Host: given + "/git", Sandbox: "/sandcastle/git/0"},
		{Host: h.top + "/objects", Sandbox: "/sandcastle/objects/0", ReadOnly: true},
		{Host: given + "/alternates", Sandbox: "/sandcastle/objects/0/info/alternates", ReadOnly: true},
	}
	b := h.create()
	b.prints("echo new > .git/new; cat /sandcastle/git/0/new deep/er/lib/.git /sandcastle/objects/0/info/alternates", "new\ngitfilealternates")
	b.refuses(
		"mv .git x", "mv .sandcastle x", "mv deep/er/lib x", "mv deep/er deep/x", "mv deep x", "mv ~/workspace ~/x",
		"rm deep/er/lib/.git", "echo >> deep/er/lib/.git", "touch .sandcastle/x", "touch /sandcastle/objects/0/x", "umount .git",
	)
	// A hard link, like a rename, works only within one mount.
	b.prints("touch f; ln f deep/er/f", "")
	b.keepsSecrets()
}

func TestLinksInTheWorkspaceAreNotFollowed(t *testing.T) {
	for name, mount := range map[string]func(h *host) sdk.Mount{
		"as the target":    func(h *host) sdk.Mount { return sdk.Mount{Host: h.top + "/given", Sandbox: "link"} },
		"above the target": func(h *host) sdk.Mount { return sdk.Mount{Host: h.top + "/given", Sandbox: "link/a/b"} },
		"dangling":         func(h *host) sdk.Mount { return sdk.Mount{Host: h.top + "/given/file", Sandbox: "dangling"} },
		"as the source":    func(h *host) sdk.Mount { return sdk.Mount{Host: h.request.Workspace + "/link", Sandbox: "/x"} },
	} {
		h := newHost(t)
		h.write(h.top+"/given/file", "")
		must(t, os.Mkdir(h.top+"/outside", 0o755))
		h.link(h.request.Workspace+"/link", h.top+"/outside")
		h.link(h.request.Workspace+"/dangling", h.top+"/outside/new")
		h.request.Mounts = []sdk.Mount{mount(h)}
		if _, err := create(t.Context(), h.config, h.request); err == nil || !strings.Contains(err.Error(), "symbolic link") {
			t.Errorf("%s: got %v", name, err)
		}
		if made, _ := os.ReadDir(h.top + "/outside"); len(made) > 0 {
			t.Errorf("%s: made %v on the host", name, made)
		}
		must(t, h.destroy(t.Context()))
	}
}

func TestTheUsersMounts(t *testing.T) {
	h := newHost(t)
	h.write(h.home+"/cache/old", "old ")
	h.write(h.repo+"/data/\xff é", "odd ")
	h.write(h.top+"/note", "note")
	h.config.Options.Mounts = []native.Mount{
		{Host: "~/cache", Sandbox: "~/.cache/tool"},
		{Host: "data", Sandbox: "in/data", ReadOnly: true},
		{Host: h.top + "/note", Sandbox: "/etc/note", ReadOnly: true},
		{Host: h.top, Sandbox: "/above"},
		{Host: ".", Sandbox: "/checkout"},
	}
	powers, err := validate(h.config)
	if err != nil || len(powers) != 5 || !slices.Contains(powers, "mount "+h.home+"/cache, writable") {
		t.Errorf("got %q, %v", powers, err)
	}
	b := h.create()
	b.prints("cat ~/.cache/tool/old in/data/* /etc/note /above/note; echo new > ~/.cache/tool/new", "old odd notenote")
	if got := h.read(h.home + "/cache/new"); got != "new\n" {
		t.Errorf("the host has %q", got)
	}
	b.refuses("touch in/data/x", "echo > /etc/note", "touch /checkout/.git/x", "mv /above/home /above/x")
	b.keepsSecrets("/above", "/checkout")
}
