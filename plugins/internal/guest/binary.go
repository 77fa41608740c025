package guest

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/internal/version"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	program     = "sandcastle-guest"
	programPath = "github.com/sandcastle-go/sandcastle/plugins/internal/cmd/" + program
)

var machines = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

// Binary finds the guest for Linux on goarch, beside the running plugin.
func Binary(goarch string) (path string, err error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", fmt.Errorf("finding the plugin's own folder, where %s is: %w", program, err)
	}
	return binaryIn(filepath.Dir(self), goarch)
}

func binaryIn(dir, goarch string) (string, error) {
	machine, known := machines[goarch]
	if !known {
		return "", sdk.Failf(sdk.FailureUnavailable, "there is no %s for %q: use an amd64 or arm64 sandbox", program, goarch)
	}
	named := filepath.Join(dir, program+"-linux-"+goarch)
	for _, path := range []string{named, filepath.Join(dir, program)} {
		if runsOn(path, machine) {
			return path, nil
		}
	}
	// Go will not install for another platform into GOBIN.
	return "", sdk.Failf(sdk.FailureUnavailable,
		"%s for linux/%s is missing: run `GOBIN= GOOS=linux GOARCH=%[2]s go install %s@%s` and copy the result, from under GOPATH's bin, to %s",
		program, goarch, programPath, version.Installable(), named)
}

func runsOn(path string, machine elf.Machine) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return file.Machine == machine && (file.OSABI == elf.ELFOSABI_NONE || file.OSABI == elf.ELFOSABI_LINUX)
}
