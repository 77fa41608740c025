package archive

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// here stands for a sandbox with this machine's own sh and tar.
type here struct{}

func (here) Exec(ctx context.Context, command sdk.Command) (sdk.Exit, error) {
	cmd := exec.CommandContext(ctx, command.Argv[0], command.Argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = command.Stdin, command.Stdout, command.Stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		return sdk.Exit{}, err
	}
	return sdk.Exit{Code: cmd.ProcessState.ExitCode()}, nil
}

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

const listing = `find . ! -type d | LC_ALL=C sort | xargs`

var bothWays = map[string]func(context.Context, sdk.Executor, string, string) (Tally, error){"in": In, "out": Out}

func TestACopyLandsWhereCpWouldPutIt(t *testing.T) {
	for way, copyOver := range bothWays {
		for _, c := range []struct{ from, to, want string }{
			{"d/f", "there", "./there/f"},
			{"d/f", "new", "./new"},
			{"d/f", "new/", "./new/f"},
			{"d/f", "deep/er/new", "./deep/er/new"},
			{"d", "there", "./there/d/f"},
			{"d/", "there", "./there/d/f"},
			{"d", "new", "./new/f"},
			{"d/.", "there", "./there/f"},
			{"d/.", "new", "./new/f"},
			{"to-d", "there", "./there/to-d/f"},
			{"to-f", "there", "./there/to-f"},
		} {
			dir := t.TempDir()
			sh(t, dir, "mkdir -p d to/there; echo text > d/f; ln -s d to-d; ln -s d/f to-f")
			tally, err := copyOver(t.Context(), here{}, dir+"/"+c.from, dir+"/to/"+c.to)
			if got := sh(t, dir+"/to", listing); err != nil || got != c.want || tally.Files != 1 || tally.Bytes != 5 {
				t.Errorf("%s, %s to %s: got %s, %+v, %v", way, c.from, c.to, got, tally, err)
			}
		}
		dir := t.TempDir()
		if _, err := copyOver(t.Context(), here{}, dir+"/none", dir+"/new/"); err == nil || !strings.Contains(err.Error(), "no such file") || sh(t, dir, "ls") != "" {
			t.Errorf("%s, a missing source: %v", way, err)
		}
	}
}

func TestATreeIsCopiedAsItIs(t *testing.T) {
	for way, copyOver := range bothWays {
		dir := t.TempDir()
		sh(t, dir, `mkdir -p from/empty from/in/.git; cd from; head -c 300000 /dev/urandom > binary; echo : > run; chmod +x run; echo x > in/.git/HEAD
			for name in ' a b ' -dash 'q"uo\te' 'é*' "$(printf 'new\nline')" "$(printf %0200d 1)"; do echo x > "./$name"; done
			ln -s ../run in/link; ln binary in/hard; mkfifo pipe`)
		tally, err := copyOver(t.Context(), here{}, dir+"/from", dir+"/to")
		if err != nil || tally.Files != 11 || tally.LeftOut != 1 {
			t.Errorf("%s: %+v, %v", way, tally, err)
		}
		sh(t, dir, "rm from/pipe; diff -r from to; test -x to/run; test -h to/in/link")
	}
}

// archiveOf makes a folder's archive from lines such as "l name target".
func archiveOf(t *testing.T, lines string) *bytes.Buffer {
	var data bytes.Buffer
	out := tar.NewWriter(&data)
	kinds := map[string]byte{"d": tar.TypeDir, "f": tar.TypeReg, "l": tar.TypeSymlink, "h": tar.TypeLink, "c": tar.TypeChar}
	for line := range strings.SplitSeq("d .; "+lines, "; ") {
		words := append(strings.Fields(line), "")
		header, content := &tar.Header{Typeflag: kinds[words[0]], Name: words[1], Linkname: words[2], Mode: 0o7755}, ""
		if words[0] == "f" {
			header.Size, content = 3, "new"
		}
		err := out.WriteHeader(header)
		if err == nil {
			_, err = out.Write([]byte(content))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	_ = out.Close()
	return &data
}

func TestNothingIsWrittenOutsideTheDestination(t *testing.T) {
	const before = "mkdir -p to/.git beside; echo old | tee beside/f > to/.git/config; ln -s ../beside to/door; ln -s ../beside/f to/window; ln beside/f to/twin"
	for lines, want := range map[string]struct {
		refusal string
		leftOut int
	}{
		"f ../beside/f":                  {refusal: "no folder that was asked for"},
		"f TOP/beside/f":                 {refusal: "no folder that was asked for"},
		"d a; f a/../../beside/f":        {refusal: "no folder that was asked for"},
		"f door/f":                       {refusal: "no folder that was asked for"},
		"d door; f door/f":               {refusal: "in the way"},
		"l a .git; d a; f a/config":      {refusal: "in the way"},
		"l a ../beside; l b TOP/beside":  {leftOut: 2},
		"l a .; l b a/../beside":         {leftOut: 1},
		"d a; l a/up ..; h b a/up":       {leftOut: 1},
		"h a ../beside/f; h b door/f":    {leftOut: 2},
		"c null":                         {leftOut: 1},
		"d .git; f .git/config; f after": {leftOut: 1},
		"f window; f twin; d a; f a/s":   {},
	} {
		dir := t.TempDir()
		sh(t, dir, before)
		tally, err := unpack(archiveOf(t, strings.ReplaceAll(lines, "TOP", dir)), dir, "to", usualLimits)
		if tally.LeftOut != want.leftOut || (err == nil) != (want.refusal == "") || err != nil && !strings.Contains(err.Error(), want.refusal) {
			t.Errorf("%s: %+v, %v", lines, tally, err)
		}
		if got := sh(t, dir, `ls . beside | xargs; cat beside/f to/.git/config; find to -perm -4000 -o -perm -2000 -o -type c`); got != ".: beside to beside: f\nold\nold" {
			t.Errorf("%s left:\n%s", lines, got)
		}
	}
}

func TestAnArchiveIsBounded(t *testing.T) {
	for lines, refusal := range map[string]string{
		"f a; f b; f c":       "above the limit",
		"f a; h b a; h c a":   "above the limit",
		"d a; d b; d c; d d":  "more than 4 files",
		"d a; d a/b; d a/b/c": "more than 2 deep",
	} {
		if _, err := unpack(archiveOf(t, lines), t.TempDir(), "to", limits{bytes: 8, entries: 4, depth: 2}); err == nil || !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s: %v", lines, err)
		}
	}
}

func TestACopyThatBreaksOffLosesNoFile(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, "echo old > f")
	data := archiveOf(t, "f f").Bytes()
	_, err := unpack(bytes.NewReader(data[:bytes.Index(data, []byte("new"))+1]), dir, ".", usualLimits)
	if old, _ := os.ReadFile(filepath.Join(dir, "f")); err == nil || string(old) != "old\n" || sh(t, dir, "ls -A") != "f" {
		t.Errorf("f has %q after %v", old, err)
	}
}
