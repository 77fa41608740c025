// Package plugininstall brings plugins into the user's store, and pins them. Nothing
// is run before its checksum has been verified, or kept before it has shaken hands.
package plugininstall

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/pluginlock"
	"github.com/sandcastle-go/sandcastle/internal/pluginstore"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// Installer works for a user who is in Dir.
type Installer struct {
	Dir string
	// Notify is told what is going on, and Warn what may not be as the user meant.
	Notify, Warn func(text string)
}

// Request is a plugin to install. All but Source may be left out.
type Request struct {
	Source, Name, SHA256 string
	// Pin has it written to the project's lock file, for Platform or else this one.
	// For another machine's platform it is only hashed.
	Pin      bool
	Platform string
}

// Installed is a plugin that has been installed or pinned.
type Installed struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Source  string `json:"source"`
	// Path is empty if it is for another platform.
	Path   string   `json:"path,omitempty"`
	Hashes []string `json:"hashes"`
	// PinnedFor is a platform, if it is pinned.
	PinnedFor string `json:"pinnedFor,omitempty"`
}

// change is an installer's turn at the store, which also keeps others off the lock file.
type change struct {
	Installer
	*pluginstore.Turn
	place pluginhost.Place
}

func (in Installer) begin(ctx context.Context) (*change, error) {
	place := pluginhost.PlaceOf(in.Dir)
	// A home that is kept in git holds the store, and is no reason to have none.
	if place.Checkout != "" && files.Reaches(place.Checkout, pluginstore.Dir()) && !files.Reaches(place.Checkout, os.Getenv("HOME")) {
		return nil, refusal.Errorf("plugins would go to %s, inside the repository, where an agent could replace them: set XDG_DATA_HOME to a folder outside it", pluginstore.Dir())
	}
	turn, err := pluginstore.Begin(ctx, func() { in.Notify("waiting for another install to end") })
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return &change{Installer: in, Turn: turn, place: place}, nil
}

// Install puts a plugin into general use, in place of any of its name in the store.
func (in Installer) Install(ctx context.Context, r Request) (Installed, error) {
	from, err := parseSource(r.Source, in.Dir)
	if err != nil {
		return Installed{}, err
	}
	if err := r.check(from); err != nil {
		return Installed{}, refusal.Of(err)
	}
	c, err := in.begin(ctx)
	if err != nil {
		return Installed{}, err
	}
	defer c.End()
	var lock *pluginlock.File
	if r.Pin {
		if lock, err = c.lockFile(); err != nil {
			return Installed{}, err
		}
	}
	s, err := c.stage(ctx, from, r.Name, r.SHA256)
	if err != nil {
		return Installed{}, err
	}
	if r.Pin && r.Platform != pluginlock.Here && r.Platform != pluginlock.Anywhere {
		return c.pinElsewhere(lock, s, r.Platform)
	}
	s.Pinned = r.Pin
	if err := c.keep(ctx, s); err != nil {
		return Installed{}, err
	}
	installed := s.report()
	if r.Pin {
		if err := c.pin(lock, s, r.Platform); err != nil {
			return Installed{}, err
		}
		installed.PinnedFor = r.Platform
	}
	if err := c.Link(s.name, s.Package); err != nil {
		return Installed{}, err
	}
	c.warnIfUnused(installed)
	return installed, nil
}

// check also fills in the platform, and gives the checksum its scheme.
func (r *Request) check(from source) error {
	digits := strings.ToLower(strings.TrimPrefix(r.SHA256, pluginstore.FetchedScheme))
	sum, notHex := hex.DecodeString(digits)
	r.Platform = strings.Replace(r.Platform, "/", "-", 1)
	system, arch, _ := strings.Cut(r.Platform, "-")
	switch {
	case r.Name != "" && !pluginstore.ValidName(r.Name):
		return fmt.Errorf("%.100q cannot be a plugin's name: use up to 64 lower-case letters, digits, dashes and underscores", r.Name)
	case from.url != nil && r.SHA256 == "":
		return errors.New("a URL needs --sha256, with the checksum that its publisher gives")
	case from.goPackage != "" && (r.SHA256 != "" || r.Platform != ""):
		return errors.New("a Go package takes neither --sha256 nor --platform: go verifies its source, which is pinned for every platform")
	case r.SHA256 != "" && (notHex != nil || len(sum) != 32):
		return errors.New("--sha256 takes 64 hexadecimal digits, as sha256sum prints them")
	case r.Platform != "" && !r.Pin:
		return errors.New("--platform says what to pin for, so it needs --pin")
	case r.Platform != "" && r.Platform != pluginlock.Anywhere && (system != "linux" && system != "darwin" || arch != "amd64" && arch != "arm64") && r.Platform != pluginlock.Here:
		return errors.New("--platform takes linux-amd64, linux-arm64, darwin-amd64, darwin-arm64 or any")
	case from.goPackage != "":
		r.Platform = pluginlock.Anywhere
	case r.SHA256 != "":
		r.SHA256 = pluginstore.FetchedScheme + digits
	}
	r.Platform = cmp.Or(r.Platform, pluginlock.Here)
	return nil
}

// stage gets a plugin's files. Their source must have the hash wanted, unless that is empty.
func (c *change) stage(ctx context.Context, from source, name, wanted string) (*staged, error) {
	s := &staged{name: name, from: from}
	scratch, err := c.Scratch()
	if err == nil {
		s.dir, err = c.Scratch()
	}
	switch {
	case err != nil:
	case from.goPackage != "":
		c.Notify("building " + from.String())
		err = s.build(ctx, scratch, c.place.Checkout, wanted)
	case from.url != nil:
		c.Notify("fetching " + from.String())
		fallthrough
	default:
		err = s.fetch(ctx, scratch, wanted)
	}
	if err != nil {
		return nil, err
	}
	hash, err := pluginstore.Hash(s.dir)
	s.Source, s.Hashes = s.from.String(), append(s.Hashes, hash)
	return s, err
}

// keep adds a plugin to the store, if it starts and serves something.
func (c *change) keep(ctx context.Context, s *staged) (err error) {
	plugin := pluginhost.Probe(ctx, pluginhost.Location{Path: s.program()}, c.place)
	plugin.Close()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case plugin.Err != nil: // It names a path that is about to go.
		return fmt.Errorf("nothing was installed: %s", strings.Replace(plugin.Err.Error(), plugin.Path, s.Source, 1))
	case len(plugin.Providers) == 0:
		return fmt.Errorf("nothing was installed: the plugin %s serves no agent or sandbox provider", s.Source)
	}
	s.Version = cmp.Or(s.from.goVersion, strings.ToValidUTF8(fmt.Sprintf("%.100s", plugin.Version), "?"))
	s.Package, err = c.Add(s.name, s.Package, s.dir)
	return err
}

func (s *staged) report() Installed {
	return Installed{Name: s.name, Version: s.Version, Source: s.Source, Path: s.Path(), Hashes: s.Hashes}
}

func (c *change) warnIfUnused(installed Installed) {
	locator, err := c.place.Locator()
	if err != nil {
		c.Warn(err.Error())
		return
	}
	switch used, err := locator.Locate(installed.Name); {
	case used.Pinned && (err != nil || used.Path != installed.Path):
		c.Warn(fmt.Sprintf("this project pins another build of %s: to use this one here, install it with --pin", installed.Name))
	case used.Path == "":
		c.Warn("it is not used in " + c.place.Checkout + ", since it lies inside that repository")
	case used.Path != installed.Path:
		c.Warn(used.Path + " is found first, and is used instead: remove that, or install this one with --pin")
	}
}
