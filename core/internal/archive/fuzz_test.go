package archive

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/files"
)

// tarOf makes an archive from entries such as "2 name target", which start with tar's
// type. It leaves out those that no tar can hold.
func tarOf(entries string) []byte {
	var data bytes.Buffer
	out := tar.NewWriter(&data)
	for entry := range strings.SplitSeq(entries, ";") {
		words := append(strings.SplitN(entry, " ", 3), "", "")
		header := &tar.Header{Typeflag: (words[0] + "0")[0], Name: words[1], Linkname: words[2], Mode: 0o7755}
		if header.Typeflag == tar.TypeReg {
			header.Size = 3
		}
		if out.WriteHeader(header) == nil {
			_, _ = out.Write([]byte("new")[:header.Size])
		}
	}
	_ = out.Close()
	return data.Bytes()
}

// survey describes all under top, by its relative path.
func survey(t *testing.T, top string) map[string]string {
	found := map[string]string{}
	err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(path, top+"/")
		if found[name] = entry.Type().String(); entry.Type().IsRegular() {
			content, err := os.ReadFile(path)
			found[name] = string(content)
			return err
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// furnished has the folder "to", with a repository and with links to the folder beside it.
func furnished(t *testing.T) string {
	top := t.TempDir()
	to, beside := filepath.Join(top, "to"), filepath.Join(top, "beside")
	for _, err := range []error{
		os.MkdirAll(to+"/.git", 0o777), os.Mkdir(beside, 0o777),
		os.WriteFile(to+"/.git/config", []byte("mine"), 0o666), os.WriteFile(beside+"/f", []byte("private"), 0o666),
		os.Symlink("../beside", to+"/door"), os.Symlink("../beside/f", to+"/window"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return top
}

func FuzzUnpack(f *testing.F) {
	for _, entries := range []string{
		"0 f", "5 .;5 a;0 a/f;2 a/l ../a/f;1 h a/f;3 null", "5 .;0 ../beside/f", "5 .;5 door;0 door/f", "5 .;0 window",
		"5 .;2 a .git;5 a;0 a/config", "5 .;5 .git;0 .git/config", "5 .;2 a .;2 b a/../beside", "5 .;5 a;2 a/up ..;1 b a/up;1 c window",
	} {
		f.Add(entries, uint16(0))
		f.Add(entries, uint16(1534))
	}
	f.Fuzz(func(t *testing.T, entries string, cut uint16) {
		top := furnished(t)
		to := filepath.Join(top, "to")
		before, data, bounds := survey(t, top), tarOf(entries), limits{bytes: 12, entries: 8, depth: 3}
		tally, _ := unpack(bytes.NewReader(data[:max(0, len(data)-int(cut))]), top, "to", bounds)
		if tally.Bytes > bounds.bytes || tally.Files > bounds.entries {
			t.Errorf("%+v is beyond %+v", tally, bounds)
		}
		after := survey(t, top)
		for name, is := range after {
			if !strings.HasPrefix(name, "to/") || strings.HasPrefix(name+"/", "to/.git/") {
				continue
			}
			if is == "private" || strings.Contains(name, ".sandcastle-") && !strings.Contains(entries, ".sandcastle-") {
				t.Errorf("%s is left with %q", name, is)
			}
			if target, err := os.Readlink(filepath.Join(top, name)); err == nil && before[name] == "" {
				if _, inside := files.Within(to, filepath.Join(top, filepath.Dir(name), target)); !inside || filepath.IsAbs(target) {
					t.Errorf("%s leads to %s", name, target)
				}
			}
			delete(after, name)
		}
		delete(before, "to/door")
		delete(before, "to/window")
		if !maps.Equal(before, after) {
			t.Errorf("outside the copy there was %q, and is %q", before, after)
		}
	})
}
