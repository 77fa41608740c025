package pluginstore

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestTheCacheServesOnlyFilesThatNobodyHasTouched(t *testing.T) {
	dir, cache := t.TempDir(), filepath.Join(t.TempDir(), "cache")
	file, long := filepath.Join(dir, "a"), time.Unix(1e9, 0)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	write := func(content string) {
		must(os.WriteFile(file, []byte(content), 0o644))
		must(os.Chtimes(file, long, long))
	}
	hashAt := func(now time.Time) string {
		hash, err := cachedHash(dir, cache, now)
		must(err)
		return hash
	}

	write("one")
	_, written, err := stampOf(dir)
	must(err)
	first := hashAt(written.Add(time.Second))
	if _, err := os.Stat(cache); err == nil {
		t.Error("a hash was cached while a second change could still have had the same time")
	}
	later := time.Now().Add(time.Hour)
	hashAt(later)
	cached, err := os.ReadFile(cache)
	must(err)
	must(os.WriteFile(cache, append(cached, "!"...), 0o644))
	if got := hashAt(later); got != first+"!" {
		t.Errorf("the files were read again: got %s", got)
	}

	seen := map[string]bool{first: true, first + "!": true}
	for name, change := range map[string]func(){
		"an edit that keeps the size and the time": func() { write("two") },
		"an execute bit": func() { must(os.Chmod(file, 0o755)) },
		"a new file":     func() { must(os.WriteFile(filepath.Join(dir, "b"), nil, 0o644)) },
	} {
		// It is repeated until the file system's clock has moved on.
		_, before, _ := stampOf(dir)
		for after := before; !after.After(before); _, after, _ = stampOf(dir) {
			change()
		}
		hash := hashAt(later)
		if seen[hash] {
			t.Errorf("%s went unnoticed", name)
		}
		seen[hash] = true
	}
}

// Lock files hold these, so the scheme may never change.
func TestTheSchemeIsFixed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "sandcastle-plugin-a")
	if err := os.WriteFile(file, []byte("a"), 0o755); err != nil {
		t.Fatal(err)
	}
	// printf '%s true sandcastle-plugin-a\0' "$(printf a | sha256sum | cut -c-64)" | sha256sum
	const want = "files1:ba42634f98d49b2c53ed72166e4aebf0c1334d236ed01f23dd1ddf15bbf0c562"
	for _, path := range []string{file, filepath.Dir(file)} {
		if got, err := Hash(path); got != want || err != nil {
			t.Errorf("%s: got %s, %v", path, got, err)
		}
	}
}
