package plugininstall

import (
	"archive/tar"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func unpackTar(t *testing.T, bounds limits, size int, names ...string) error {
	file, err := os.Create(filepath.Join(t.TempDir(), "a.tar"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	archive := tar.NewWriter(file)
	for _, name := range names {
		_ = archive.WriteHeader(&tar.Header{Name: name, Size: int64(size)})
		_, _ = archive.Write(make([]byte, size))
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	_, err = unpack(t.Context(), file, t.TempDir(), bounds)
	return err
}

func TestTheLimitsOfAnArchive(t *testing.T) {
	smaller := limits{bytes: 1000, entries: 3}
	bothsides.Refused(t, 1000, func(n int) error { return unpackTar(t, smaller, n, "a") }, "2 GiB", "pack only")
	bothsides.Refused(t, 3, func(n int) error { return unpackTar(t, smaller, 0, []string{"a", "b", "c", "d"}[:n]...) }, "200000", "pack only")
	bothsides.Refused(t, maxDepth, func(n int) error {
		dir := "./" + strings.Repeat("a/", n)
		return unpackTar(t, usualLimits, 0, dir, dir+"file")
	}, "100 deep", "pack it again")
}

// endless gives whatever is in the buffer.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestTheLimitsOfADownload(t *testing.T) {
	for _, announces := range []bool{true, false} {
		bothsides.Refused(t, maxFetched, func(n int) error {
			return copyFetched(io.Discard, io.LimitReader(endless{}, int64(n)), map[bool]int64{true: int64(n), false: -1}[announces])
		}, "1 GiB", "the right one")
	}
	bothsides.Refused(t, maxRedirects, func(n int) error {
		return checkRedirect(&http.Request{URL: &url.URL{Scheme: "https"}}, make([]*http.Request, n))
	}, "10 times", "give the address")
}

func TestTheLimitOnASource(t *testing.T) {
	const start = "https://plugins.example/"
	bothsides.Refused(t, maxSource, func(n int) error {
		_, err := parseSource(start+strings.Repeat("x", n-len(start)), t.TempDir())
		return err
	}, "at most 8192 bytes")
}
