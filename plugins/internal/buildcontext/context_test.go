package buildcontext

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

var names = Names{Dockerfiles: []string{"Containerfile", "Dockerfile"}, IgnoreFiles: []string{".containerignore", ".dockerignore"}}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tree makes files, each NAME, NAME=TEXT or NAME->TARGET.
func tree(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, file := range files {
		file, target, isLink := strings.Cut(file, "->")
		name, text, _ := strings.Cut(dir+"/"+file, "=")
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if isLink {
			must(t, os.Symlink(target, name))
		} else {
			must(t, os.WriteFile(name, []byte(text), 0o644))
		}
	}
	return dir
}

// expect compares the archive's files and links, in tree's notation.
func expect(t *testing.T, dir, dockerfile, wantDockerfile, want string) {
	t.Helper()
	c, err := Open(dir, dockerfile, names)
	must(t, err)
	defer c.Close()
	var archive bytes.Buffer
	must(t, c.Archive(&archive))
	var got []string
	for in := tar.NewReader(&archive); ; {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		text, err := io.ReadAll(in)
		must(t, err)
		switch {
		case header.Name == Dockerfile && string(text) != wantDockerfile:
			t.Errorf("the Dockerfile is %q, want %q", text, wantDockerfile)
		case header.Name == Dockerfile || header.Name == ".dockerignore" || header.Typeflag == tar.TypeDir:
		case header.Typeflag == tar.TypeSymlink:
			got = append(got, header.Name+"->"+header.Linkname)
		default:
			got = append(got, header.Name)
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got  %s\nwant %s", strings.Join(got, " "), want)
	}
}

func TestSecretsStayOut(t *testing.T) {
	dir := tree(t, ".dockerignore=!**", ".git/HEAD", ".git/sandcastle/runs/1", "logs/mine", "app/.Sandcastle/.ENV",
		".sandcastle/Dockerfile=FROM a", ".sandcastle/.env", ".sandcastle/.env.example", ".sandcastle/logs/1", ".sandcastle/worktrees/1/a")
	expect(t, dir, dir+"/.sandcastle/Dockerfile", "FROM a", ".git/HEAD .sandcastle/.env.example .sandcastle/Dockerfile logs/mine")
	expect(t, dir+"/.sandcastle", "", "FROM a", ".env.example Dockerfile")
	must(t, os.Symlink(".sandcastle", dir+"/alias"))
	expect(t, dir+"/alias", "", "FROM a", ".env.example Dockerfile")
}

func TestIgnoreFiles(t *testing.T) {
	dir := tree(t, "Dockerfile=FROM a", ".dockerignore=# note\nDockerfile\n**/*.log\nbuild\n!build/keep/*.txt\nvendor\n!v*/LICENSE",
		"a.log", "src/b.log", "src/c\xff", "build/x", "build/keep/y.txt", "build/keep/z", "vendor/LICENSE", "vendor/x")
	expect(t, dir, "", "FROM a", "build/keep/y.txt src/c\xff vendor/LICENSE")
	expect(t, tree(t, "Containerfile=FROM b", "Dockerfile", ".containerignore=*file\na", ".dockerignore=b", "a", "b"), "", "FROM b", "b")
}

func TestLinksAreSentAndNotFollowed(t *testing.T) {
	dir := tree(t, "outside/secret", "outside/Dockerfile=FROM a", "in/folder->../outside", "in/file->../outside/secret")
	must(t, syscall.Mkfifo(dir+"/in/pipe", 0o644))
	expect(t, dir+"/in", dir+"/outside/Dockerfile", "FROM a", "file->../outside/secret folder->../outside")
}

func TestRefusals(t *testing.T) {
	for want, files := range map[string][]string{
		"cannot build in":           nil,
		"there is no Containerfile": {"in/a"},
		"no link out":               {"secret", "in/Dockerfile->../secret"},
		"it is not a file":          {"in/Dockerfile/a"},
		"too large":                 {"in/Dockerfile=" + strings.Repeat("#", maxText+1)},
		"mend its patterns":         {"in/Dockerfile", "in/.dockerignore=["},
	} {
		if _, err := Open(tree(t, files...)+"/in", "", names); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
