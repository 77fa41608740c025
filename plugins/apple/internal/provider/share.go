package provider

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// maxCopy is the size up to which a read-only file is shared as a copy.
const maxCopy = 64 << 20

// share returns the values of --volume for a layout and the guest, parents first.
//
// A machine is given folders, each once, and the container binds them from there.
// For a file it is given the folder above, and any mount of that same folder is
// then dropped without a word. So files are copied to a folder of their own
// wherever that can be done.
func share(layout mounts.Layout, guest, stateDir string) ([]string, error) {
	var volumes []string
	folders := machineFolders{}
	binds := append(slices.Clone(layout.Binds), sdk.Mount{Host: guest, Sandbox: guestPath, ReadOnly: true})
	slices.SortStableFunc(binds, func(a, b sdk.Mount) int { return cmp.Compare(a.Sandbox, b.Sandbox) })
	for i, m := range binds {
		info, err := os.Stat(m.Host)
		if err != nil {
			return nil, err
		}
		places := []string{m.Sandbox}
		if !info.IsDir() && layout.Required(m.Sandbox) {
			if places, err = layout.Spellings(m.Sandbox); err != nil {
				return nil, err
			}
		}
		if m.ReadOnly && info.Mode().IsRegular() && info.Size() <= maxCopy {
			if m.Host, err = copyFile(m.Host, filepath.Join(stateDir, "files", strconv.Itoa(i)), info.Mode()); err != nil {
				return nil, err
			}
		}
		if err := folders.add(m, info); err != nil {
			return nil, sdk.Failf(sdk.FailureInvalid, "cannot mount %q at %q: %v", m.Host, m.Sandbox, err)
		}
		for _, place := range places {
			volume := m.Host + ":" + place
			if m.ReadOnly {
				volume += ":ro"
			}
			volumes = append(volumes, volume)
		}
	}
	return volumes, nil
}

func copyFile(from, to string, mode os.FileMode) (string, error) {
	content, err := os.ReadFile(from)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(to), 0o755)
	}
	if err == nil {
		err = os.WriteFile(to, content, 0o600)
	}
	if err != nil {
		return "", err
	}
	return to, os.Chmod(to, mode.Perm())
}

// machineFolders has how each host folder is given to the machine.
type machineFolders map[string]use

type use struct{ readOnly, forFile bool }

func (f machineFolders) add(m sdk.Mount, info os.FileInfo) error {
	for _, name := range []string{m.Host, m.Sandbox} {
		if strings.Contains(name, ":") || !utf8.ValidString(name) {
			return fmt.Errorf("Apple's container takes no path with a colon, or that is not UTF-8; rename %q", name) //nolint:staticcheck // It is a name.
		}
	}
	if info.Mode()&os.ModeSocket != 0 { // It is relayed.
		return nil
	}
	folder, err := filepath.EvalSymlinks(m.Host)
	if err != nil {
		return err
	}
	wanted := use{readOnly: m.ReadOnly, forFile: !info.IsDir()}
	if wanted.forFile {
		folder = filepath.Dir(folder)
	}
	switch other, known := f[folder]; {
	case known && other.forFile != wanted.forFile:
		return fmt.Errorf("the folder %q cannot be mounted beside a writable or large file directly in it; move that file to a folder of its own", folder)
	case known && other.readOnly != wanted.readOnly:
		return fmt.Errorf("the folder %q cannot be shared both read-only and writable; choose one", folder)
	}
	f[folder] = wanted
	return nil
}
