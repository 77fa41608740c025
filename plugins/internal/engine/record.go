package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	recordVersion = 1
	recordFile    = "container.json"
)

// record is what Destroy needs, in a process whose variables may choose another
// engine. It is the sandbox's handle, and is also saved in the state folder
// before anything is made, since the host may never receive that.
type record struct {
	Version     int            `json:"version"`
	Endpoint    Endpoint       `json:"endpoint"`
	MountPoints []mounts.Point `json:"mountPoints,omitempty"`
}

func (r record) handle() ([]byte, error) {
	r.Version = recordVersion
	return json.Marshal(r)
}

// save does without files.Replace, which would have every run wait for the disk.
func (r record) save(stateDir string) (handle []byte, err error) {
	if handle, err = r.handle(); err != nil {
		return nil, err
	}
	name := filepath.Join(stateDir, recordFile)
	if err := os.WriteFile(name+".new", handle, 0o600); err != nil {
		return nil, err
	}
	return handle, os.Rename(name+".new", name)
}

// loadRecord returns the zero record if there is none.
func loadRecord(request sdk.SandboxRef) (r record, err error) {
	data := request.Handle
	if len(data) == 0 && request.StateDir != "" {
		data, err = os.ReadFile(filepath.Join(request.StateDir, recordFile))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return r, err
		}
	}
	if len(data) == 0 {
		return r, nil
	}
	if err := json.Unmarshal(data, &r); err != nil || r.Version != recordVersion {
		return r, fmt.Errorf("the record of sandbox %s is not of version %d; remove the sandbox with the release that made it", request.ID, recordVersion)
	}
	return r, nil
}
