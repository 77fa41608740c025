package python

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestRequirementsHaveOneSpelling(t *testing.T) {
	got, err := checked([]string{" Scikit_Learn >= 1.4 , <2 ", "json", "", "requests [socks] ==2.32.*", "NumPy", "numpy", "zope.interface"}, []string{"json"})
	if want := []string{"numpy", "requests[socks]==2.32.*", "scikit-learn>=1.4,<2", "zope-interface"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestOnlyNamesAreRequirements(t *testing.T) {
	for _, bad := range []string{
		"-r x", "--pre", "-e.", ".", "./x", "/x", "x.whl", "x-1.0.tar.gz", "X.ZIP[a]", "x==1.zip", "x @ file:///x", "git+file:///x", "a b", "a\nb", "a;b",
		"a; python_version>'3'", "$(a)", "a==", "a===1", "nümpy", "a\x00", strings.Repeat("a", maxRequirementBytes+1),
	} {
		if got, err := checked([]string{"fine", bad}, nil); err == nil {
			t.Errorf("%q passed as %q", bad, got)
		}
	}
	if _, err := checked(slices.Repeat([]string{"a"}, maxRequirements+1), nil); err == nil {
		t.Error("there is no limit on their number")
	}
}

const png = "\x89PNG\r\n\x1a\n"

func unpacked(t *testing.T, namesAndContents ...string) (string, error) {
	t.Helper()
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for file := range slices.Chunk(namesAndContents, 2) {
		if err := archive.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))}); err != nil {
			t.Fatal(err)
		}
		_, _ = archive.Write([]byte(file[1]))
	}
	_ = archive.Close()
	images, problems := unpack(&packed)
	var listed []string
	for _, image := range images {
		listed = append(listed, image.Name+" "+image.MediaType)
	}
	return strings.Join(listed, ", "), problems
}

func TestImagesGetPlainNamesAndMustBeImages(t *testing.T) {
	got, problems := unpacked(t, "../../a.png", png, "d/b\x1b c.JPG", "\xff\xd8\xff", "-e.gif", "GIF89a", "E.gif", "GIF87a", ".webp", "RIFF0000WEBPVP8 ",
		"图.svg", `<?xml version="1.0"?><svg/>`, "page.png", "<html>", "run.sh", png)
	if want := "_.._a.png image/png, d_b__c.JPG image/jpeg, e.gif image/gif, E-2.gif image/gif, image.webp image/webp, 图.svg image/svg+xml"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := fmt.Sprint(problems); got != "page.png is not what its name says\nrun.sh is not what its name says" {
		t.Errorf("the problems are %q", got)
	}
}

func TestImagesHaveLimits(t *testing.T) {
	got, problems := unpacked(t, slices.Repeat([]string{"a.png", png}, maxImages+1)...)
	if n := strings.Count(got, "image/png"); n != maxImages || problems == nil {
		t.Errorf("%d came back, with %v", n, problems)
	}
	var sparse bytes.Buffer
	_ = tar.NewWriter(&sparse).WriteHeader(&tar.Header{Name: "huge.png", Size: 1 << 40})
	if images, problems := unpack(&sparse); len(images) > 0 || !strings.Contains(fmt.Sprint(problems), "64 MB") {
		t.Errorf("of a huge one came %d, with %v", len(images), problems)
	}
}

func TestOnlyPackagesLongUnusedLeaveTheCache(t *testing.T) {
	p := &Python{host: Host{Cache: t.TempDir(), Scratch: t.TempDir()}}
	for name, age := range map[string]time.Duration{"old": unusedFor + time.Hour, "recent": unusedFor - time.Hour} {
		dir := filepath.Join(p.host.Cache, name)
		if os.Mkdir(dir, 0o700) != nil || os.Chtimes(dir, time.Time{}, time.Now().Add(-age)) != nil {
			t.Fatal("cannot make", dir)
		}
	}
	p.pruneCache()
	if left, _ := os.ReadDir(p.host.Cache); len(left) != 1 || left[0].Name() != "recent" {
		t.Errorf("left are %v", left)
	}
}
