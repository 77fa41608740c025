package privategit

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

const (
	lfsObjects = "lfs/objects"
	// maxObjectBytes is how much an agent's git directory may hold.
	maxObjectBytes = 64 << 30
)

var objectFile = regexp.MustCompile(`^objects/([0-9a-f]{2}/[0-9a-f]{38,62}|pack/pack-[0-9a-f]+\.(pack|idx))$`)

// received is the history behind some refs, and the type of each one's object.
type received struct {
	git.History
	types map[string]string
}

// transfer sends the objects that the refs need to the host, as a pack stream,
// and says what arrived.
func (d *Dir) transfer(ctx context.Context, base string, changed refs) (*received, error) {
	shared, err := os.OpenRoot(d.file(sharedName))
	if err != nil {
		return nil, err
	}
	defer shared.Close()
	defer os.RemoveAll(d.file(quarantineName))
	quarantine, err := d.quarantine(ctx, shared)
	if err != nil {
		return nil, err
	}
	tips := distinct(changed)
	types := map[string]string{tips[0]: "commit"}
	// If the reflog lies about a lone tip, the transfer or the move of the branch fails.
	if len(tips) > 1 || !d.madeByAgent()[tips[0]] {
		if types, err = quarantine.Types(ctx, tips); err != nil {
			return nil, err
		}
	}
	if head := changed[headName]; head != "" && types[head] != "commit" {
		return nil, fmt.Errorf("its HEAD is %s, which is not a commit that it has", head)
	}
	wanted := git.Range{Tips: slices.DeleteFunc(tips, func(id string) bool { return types[id] != "commit" && types[id] != "tag" }), Known: []string{base}}

	reader, writer := io.Pipe()
	var sending errgroup.Group
	sending.Go(func() error {
		err := quarantine.Pack(ctx, wanted, writer)
		writer.CloseWithError(err)
		return err
	})
	history, err := d.Repo.Receive(ctx, reader, wanted)
	reader.Close()
	if sendErr := sending.Wait(); err == nil && sendErr != nil {
		err = sendErr
	}
	if err != nil {
		return nil, err
	}
	return &received{history, types}, d.importLFS(shared)
}

// quarantine gathers the plain object files in a folder of the host's. Git never
// sees the agent's own folder, whose alternates or links could lead anywhere.
func (d *Dir) quarantine(ctx context.Context, shared *os.Root) (*git.Quarantine, error) {
	if err := os.RemoveAll(d.file(quarantineName)); err != nil {
		return nil, err
	}
	folder, err := os.OpenRoot(d.Folder)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	err = eachFile(shared, "objects", 2, func(name string) error {
		// What earlier imports brought stays in the agent's folder, and need not come again.
		if !objectFile.MatchString(name) || path.Ext(name) == "" && files.Exists(filepath.Join(d.Repo.CommonDir, name)) {
			return nil
		}
		held := path.Join(quarantineName, name)
		if err := folder.MkdirAll(path.Dir(held), 0o700); err != nil {
			return err
		}
		if folder.Link(path.Join(sharedName, name), held) != nil {
			if err := files.Copy(ctx, d.file(sharedName), d.file(quarantineName), name, func(string) bool { return false }); err != nil {
				return err
			}
		}
		// The name may have been given to something else since it was listed.
		if info, err := folder.Lstat(held); err != nil || !info.Mode().IsRegular() {
			return folder.RemoveAll(held)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return d.Repo.Quarantine(d.file(quarantineName, "objects"))
}

// eachFile visits the regular files that are depth levels below dir.
func eachFile(root *os.Root, dir string, depth int, visit func(name string) error) error {
	var total int64
	var walk func(dir string, depth int) error
	walk = func(dir string, depth int) error {
		entries, err := files.List(root, dir)
		for i := 0; err == nil && i < len(entries); i++ {
			entry := entries[i]
			name := path.Join(dir, entry.Name())
			if depth > 1 && entry.IsDir() {
				err = walk(name, depth-1)
			} else if depth == 1 && entry.Type().IsRegular() {
				if total += sizeOf(entry); total > maxObjectBytes {
					return fmt.Errorf("it holds more than %d GiB: keep large files out of the commits", maxObjectBytes>>30)
				}
				err = visit(name)
			}
		}
		if files.Absent(err) {
			return nil
		}
		return err
	}
	return walk(dir, depth)
}

func sizeOf(entry fs.DirEntry) int64 {
	info, err := entry.Info()
	if err != nil {
		return 0
	}
	return info.Size()
}

func (d *Dir) hostLFS() string { return filepath.Join(d.Repo.CommonDir, lfsObjects) }

// importLFS adds the agent's Git LFS objects to the host's, under the names that
// their content gives them.
func (d *Dir) importLFS(shared *os.Root) error {
	return eachFile(shared, lfsObjects, 3, func(name string) error {
		if id := path.Base(name); len(id) != 2*sha256.Size || !git.IsHex(id) || files.Exists(d.hostLFSObject(id)) {
			return nil
		}
		source, info, err := files.Open(shared, name)
		if err != nil {
			return err
		}
		defer source.Close()
		copied, err := os.Create(d.file(quarantineName, "lfs"))
		if err != nil {
			return err
		}
		hash := sha256.New()
		_, err = io.CopyN(io.MultiWriter(copied, hash), source, info.Size())
		object := d.hostLFSObject(hex.EncodeToString(hash.Sum(nil)))
		if err := errors.Join(err, copied.Close(), os.MkdirAll(filepath.Dir(object), 0o777)); err != nil {
			return err
		}
		return os.Rename(copied.Name(), object)
	})
}

func (d *Dir) hostLFSObject(id string) string { return filepath.Join(d.hostLFS(), id[:2], id[2:4], id) }
