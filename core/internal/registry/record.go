package registry

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/lazy"
)

const (
	version    = 1
	recordFile = "sandbox.json"
	maxRecord  = 16 << 20
)

// Record is what a later process needs to reach a sandbox. It has no variables,
// since those may be secret.
type Record struct {
	ID string `json:"id"`
	// Name, if there is one, is unique within the Scope.
	Name  string `json:"name,omitempty"`
	Scope string `json:"scope,omitempty"`
	// Note tells a person why the sandbox is there.
	Note string `json:"note,omitempty"`

	Provider string `json:"provider"`
	// Options are as the provider receives them.
	Options json.RawMessage `json:"options,omitempty"`
	// Handle is empty until the sandbox has been made.
	Handle []byte `json:"handle,omitempty"`
	// Local is set if its workspace is in its [Folder], so that no other machine can reach it.
	Local bool `json:"local,omitempty"`
	// Repository is the root of the checkout that the provider was told of, if any.
	Repository string `json:"repository,omitempty"`
	// ConfigDir and Profile say which config gives the sandbox its variables, if any.
	ConfigDir string `json:"configDir,omitempty"`
	Profile   string `json:"profile,omitempty"`
	// NetworkMode and AllowHosts are the policy of the proxy that each connection serves.
	NetworkMode string   `json:"networkMode,omitempty"`
	AllowHosts  []string `json:"allowHosts,omitempty"`

	CreatedAt time.Time `json:"createdAt"`
	// EndsAt is zero if it has no end, or that is not known.
	EndsAt time.Time `json:"endsAt,omitzero"`
}

// stored is a record's file.
type stored struct {
	Version int `json:"version"`
	Record
}

var validID = lazy.Regexp(`^[a-z0-9][a-z0-9-]{0,39}$`)

// ValidID reports whether a sandbox can have this id.
func ValidID(id string) bool { return validID().MatchString(id) }

// Folder is where a sandbox's files are on the host.
type Folder string

// State is the folder for the provider's own files.
func (f Folder) State() string { return filepath.Join(string(f), "state") }

// Workspace is the folder that a bind-mount provider shares.
func (f Folder) Workspace() string { return filepath.Join(string(f), "workspace") }

func (f Folder) record() string { return filepath.Join(string(f), recordFile) }

// FolderOf returns a sandbox's folder, which exists for as long as its record.
func FolderOf(id string) (Folder, error) {
	if !ValidID(id) {
		return "", fmt.Errorf("%.60q is not a sandbox's id", id)
	}
	root, err := root()
	return Folder(filepath.Join(root, id)), err
}

func root() (string, error) { return files.UserState("sandboxes") }

func read(dir Folder) (Record, error) {
	id := filepath.Base(string(dir))
	data, err := files.ReadIn(string(dir), recordFile, maxRecord)
	if files.Absent(err) {
		return Record{}, fmt.Errorf("the sandbox %s: %w", id, ErrNotFound)
	} else if err != nil {
		return Record{}, err
	}
	var file stored
	err = json.Unmarshal(data, &file)
	switch {
	case file.Version > version:
		return Record{}, fmt.Errorf("%s has version %d, and this Sandcastle reads up to %d: upgrade Sandcastle", dir.record(), file.Version, version)
	case err != nil || file.Version < 1 || file.ID != id || file.Provider == "":
		return Record{}, fmt.Errorf("%s %w: take what you need from that folder, and run `sandcastle sandbox rm --sandbox PROVIDER %s`", dir.record(), ErrDamaged, id)
	}
	return file.Record, nil
}

func write(dir Folder, record Record) error {
	data, err := json.Marshal(stored{version, record})
	if err != nil {
		return err
	}
	return files.Replace(dir.record(), append(data, '\n'), 0o600)
}
