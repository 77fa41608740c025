package agenttest

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Host uses a provider in a [Box] the way that the real host does.
type Host[O any] struct {
	Provider sdk.AgentProvider[O]
	Config   sdk.Config[O]
}

// Run prepares the box's home and runs one iteration. Set the box's Resume and
// Fork to continue a session that is there already.
func (h Host[O]) Run(t testing.TB, box Box, prompt string) Outcome {
	t.Helper()
	defer h.prepare(t, box, false)()
	return run(t, h.Provider, h.Config, sdk.Iteration{Executor: box, Situation: box.Situation, Prompt: prompt})
}

// prepare writes the provider's files, and returns what removes the temporary ones.
func (h Host[O]) prepare(t testing.TB, box Box, interactive bool) (remove func()) {
	t.Helper()
	var preparation sdk.Preparation
	if h.Provider.Prepare != nil && !box.Unconfined {
		var err error
		if preparation, err = h.Provider.Prepare(t.Context(), h.Config, box.Situation, interactive); err != nil {
			t.Fatal(err)
		}
	}
	var temporary []string
	for _, file := range preparation.Files {
		path := filepath.Join(box.HomeDir, file.Path)
		if _, err := os.Lstat(path); err == nil && file.IfAbsent {
			continue
		}
		WriteFile(t, path, string(file.Content))
		if file.Temporary {
			temporary = append(temporary, path)
		}
	}
	return func() {
		for _, path := range temporary {
			_ = os.Remove(path) // The agent may have removed it.
		}
	}
}

// Export returns the bytes of a session in the box.
func (h Host[O]) Export(t testing.TB, box Box, id string) []byte {
	t.Helper()
	return mustExec(t, box, h.Locate(t, box, id).Export)
}

// Import puts a session into the box, and returns the box set to resume it.
func (h Host[O]) Import(t testing.TB, box Box, id string, session []byte) Box {
	t.Helper()
	box.Resume = id
	defer h.prepare(t, box, false)()
	cmd := h.Locate(t, box, id).Import
	cmd.Stdin = bytes.NewReader(session)
	mustExec(t, box, cmd)
	return box
}

// Move exports a session from one box and imports it into the other, which it
// returns set to resume it.
func (h Host[O]) Move(t testing.TB, id string, from, to Box) Box {
	t.Helper()
	return h.Import(t, to, id, h.Export(t, from, id))
}

// Locate is the provider's LocateSession.
func (h Host[O]) Locate(t testing.TB, box Box, id string) sdk.SessionLocation {
	t.Helper()
	location, err := h.Provider.LocateSession(t.Context(), h.Config, box.Situation, id)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

func mustExec(t testing.TB, box Box, cmd sdk.Command) []byte {
	t.Helper()
	var stdout, stderr bytes.Buffer
	box.Record, cmd.Stdout, cmd.Stderr = nil, &stdout, &stderr
	if exit, err := box.Exec(t.Context(), cmd); err != nil || exit.Code != 0 {
		t.Fatalf("%q exited with %d (%v): %s", cmd.Argv, exit.Code, err, &stderr)
	}
	return stdout.Bytes()
}

// WriteFile writes a private file, and makes the folders above it.
func WriteFile(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}
