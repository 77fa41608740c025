package guest

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/frame"
)

// localParts counts the files that move.
func localParts(dir string, uploads, downloads *int) Parts {
	return Parts{
		Prefix: filepath.Join(dir, "part"),
		Upload: func(_ context.Context, path string, data []byte) error {
			*uploads++
			return os.WriteFile(path, data, 0o644)
		},
		Download: func(_ context.Context, path string, data []byte) error {
			*downloads++
			read, err := os.ReadFile(path)
			copy(data, read)
			return err
		},
	}
}

func TestParts(t *testing.T) {
	g := start(t)
	for size, want := range map[int]int{0: 0, frame.MaxData: 0, frame.MaxData + 1: 1, frame.MaxPart: 1, 9*frame.MaxPart + 1: 9} {
		data, dir := make([]byte, size), t.TempDir()
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		var out bytes.Buffer
		var uploads, downloads int
		cmd := sh("cat; exit 3")
		cmd.Stdin, cmd.Stdout = bytes.NewReader(data), &out
		exit, err := g.ExecInParts(t.Context(), cmd, localParts(dir, &uploads, &downloads))
		must(t, err)
		left, _ := os.ReadDir(dir)
		if exit.Code != 3 || !bytes.Equal(out.Bytes(), data) || uploads != want || downloads < want || downloads > want+1 || len(left) > 0 {
			t.Errorf("%d bytes: exit %d with %d, after %d uploads and %d downloads, leaving %v", size, exit.Code, out.Len(), uploads, downloads, left)
		}
	}
}

func TestOutputNeedsNoRoomForParts(t *testing.T) {
	var out bytes.Buffer
	var moved int
	cmd := sh("head -c 30000000 /dev/zero")
	cmd.Stdout = &out
	_, err := start(t).ExecInParts(t.Context(), cmd, localParts(filepath.Join(t.TempDir(), "missing"), &moved, &moved))
	if err != nil || out.Len() != 30000000 || moved > 0 {
		t.Errorf("got %d bytes in %d parts: %v", out.Len(), moved, err)
	}
}

func TestShortPartIsNoEndOfInput(t *testing.T) {
	var out strings.Builder
	cmd := sh("wc -c")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(make([]byte, frame.MaxPart)), &out, &out
	exit, err := start(t).ExecInParts(t.Context(), cmd, Parts{
		Prefix: filepath.Join(t.TempDir(), "part"),
		Upload: func(_ context.Context, path string, data []byte) error { return os.WriteFile(path, data[1:], 0o644) },
	})
	if err != nil || exit.Code == 0 || !strings.HasPrefix(out.String(), "a part of the input was lost") {
		t.Errorf("exit %d with %q: %v", exit.Code, &out, err)
	}
}
