package plugininstall

import (
	"context"
	"fmt"

	"github.com/sandcastle-go/sandcastle/internal/pluginstore"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
)

// Remove takes every version of a plugin out of the store, and with unpin out of the
// project's lock file too.
func (in Installer) Remove(ctx context.Context, name string, unpin bool) error {
	c, err := in.begin(ctx)
	if err != nil {
		return err
	}
	defer c.End()
	locator, err := c.place.Locator()
	if err != nil {
		return err
	}
	_, pinned := locator.Lock.Plugins[name]
	if delete(locator.Lock.Plugins, name); pinned && unpin {
		if err := locator.Lock.Write(); err != nil {
			return err
		}
	}
	removed := false
	if pluginstore.ValidName(name) {
		if removed, err = c.Turn.Remove(name); err != nil {
			return err
		}
	}
	other, _ := locator.Locate(name) // Only a pinned one has an error.
	switch done := removed || pinned && unpin; {
	case !done && other.Path != "":
		return refusal.Errorf("%s did not come from `sandcastle plugin install`: delete it, or remove the package that brought it", other.Path)
	case !done && pinned:
		return refusal.Errorf("the plugin %s is pinned, but not installed: --unpin takes it out of %s", name, locator.Lock.Path)
	case !done:
		return refusal.Errorf("no plugin %.100q is installed: %s", name, suggest.Hint(name, append(pluginstore.Names(), locator.Names()...)))
	case pinned && !unpin:
		c.Warn(fmt.Sprintf("%s still pins %s: --unpin takes it out", locator.Lock.Path, name))
	case other.Path != "":
		c.Warn(other.Path + " remains, and is used from now on")
	}
	return nil
}
