package cliagent

import (
	"bufio"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// maxFirstLine has room for a system prompt, which some CLIs put there.
const maxFirstLine = 1 << 20

// SessionFiles is a CLI that keeps each session as a file of lines.
type SessionFiles struct {
	// Export and Import are for [Shell], with the home as $1 and the session's id as $2.
	Export, Import string
	// Glob finds the files that may be a session's in a [HostFolder]. An id is no pattern.
	Glob func(id string) string
	// Holds judges by its first line whether one of them has all of that session.
	Holds func(firstLine, id string) bool
}

// Locate is the body of a provider's LocateSession.
func (s SessionFiles) Locate(hostFolder, home, id string) sdk.SessionLocation {
	location := sdk.SessionLocation{Export: Shell(s.Export, home, id), Import: Shell(s.Import, home, id)}
	if hostFolder == "" {
		return location
	}
	found, _ := fs.Glob(os.DirFS(hostFolder), s.Glob(id)) // Only a bad pattern is an error.
	for _, name := range found {
		path := filepath.Join(hostFolder, name)
		if line, err := firstLine(path); err == nil && s.Holds(line, id) {
			location.HostPath = path
			break
		}
	}
	return location
}

func firstLine(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return bufio.NewReader(io.LimitReader(file, maxFirstLine)).ReadString('\n')
}
