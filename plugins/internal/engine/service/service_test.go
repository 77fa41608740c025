package service

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantUnavailable(t *testing.T, err error, text string) {
	t.Helper()
	if failure, ok := errors.AsType[*sdk.Failure](err); !ok || failure.Class != sdk.FailureUnavailable || !strings.Contains(failure.Message, text) {
		t.Errorf("got %v, want %q", err, text)
	}
}

// install makes a program called podman, and returns its folder.
func install(t *testing.T, dir, script string) string {
	t.Helper()
	must(t, os.MkdirAll(dir, 0o755))
	must(t, os.WriteFile(dir+"/podman", []byte("#!/bin/sh\n"+script), 0o755))
	return dir
}

func TestUsualSocket(t *testing.T) {
	type env = map[string]string
	for _, c := range []struct {
		uid  int
		env  env
		want string
	}{
		{0, env{"XDG_RUNTIME_DIR": "/mine"}, "/run/podman/podman.sock"},
		{501, env{}, "/run/user/501/podman/podman.sock"},
		{501, env{"XDG_RUNTIME_DIR": "/mine"}, "/mine/podman/podman.sock"},
		{0, env{"CONTAINERS_STORAGE_CONF": "/storage.conf"}, ""},
		{501, env{"XDG_RUNTIME_DIR": "/mine", "CONTAINERS_CONF": "/containers.conf"}, ""},
	} {
		if got := Choose(c.env).usualSocket(c.uid); got != c.want {
			t.Errorf("user %d with %v: got %q", c.uid, c.env, got)
		}
	}
}

func TestLeftoverSocketDoesNotListen(t *testing.T) {
	socket := t.TempDir() + "/s"
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	must(t, err)
	listener.SetUnlinkOnClose(false)
	before := listens(t.Context(), socket)
	must(t, listener.Close())
	if after := listens(t.Context(), socket); !before || after {
		t.Errorf("it listens before it is closed: %v, and after: %v", before, after)
	}
}

func TestProgramIsNeverTheRepositorys(t *testing.T) {
	dir := t.TempDir()
	planted, system := install(t, dir+"/repo/bin", ""), install(t, dir+"/system", "")
	must(t, os.Mkdir(dir+"/links", 0o755))
	must(t, os.Symlink(planted+"/podman", dir+"/links/podman"))
	must(t, os.Symlink(planted, dir+"/alias"))
	must(t, os.Symlink(system, dir+"/repo/out"))
	t.Chdir(planted)
	path := strings.Join([]string{"", ".", planted, dir + "/alias", dir + "/repo/out", dir + "/links"}, ":")

	_, err := findProgram(path, dir+"/repo")
	wantUnavailable(t, err, "Podman is not installed")
	found, err := findProgram(path+":"+system, dir+"/repo")
	if want := (program{system + "/podman", dir + "/links:" + system}); err != nil || found != want {
		t.Errorf("got %+v, %v", found, err)
	}
}

func TestServiceThatFailsIsQuoted(t *testing.T) {
	_, err := shared(t.Context(), program{file: install(t, t.TempDir(), "echo no subordinate ids >&2; exit 125") + "/podman"}, nil)
	wantUnavailable(t, err, "no subordinate ids")
}

func TestMachineSocket(t *testing.T) {
	p := program{file: install(t, t.TempDir(), `[ "$1 $2 $HOME" = "machine inspect /me" ] && echo /vm.sock || { echo no VM >&2; exit 125; }`) + "/podman"}
	if got, err := machineSocket(t.Context(), p, []string{"HOME=/me"}); got != "/vm.sock" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	_, err := machineSocket(t.Context(), p, nil)
	wantUnavailable(t, err, "(no VM); run `podman machine init --now`")
}

func TestServiceIsPrivateSharedAndEndsWithThePlugin(t *testing.T) {
	settings := testenv.Setting(t, "SANDCASTLE_TEST_PODMAN_ENV", "Podman: run scripts/engines/podman start, then eval its env")
	if os.Getuid() != 0 {
		testenv.Missing(t, "root")
	}
	podman := Podman{Env: append(strings.Fields(settings), "HOME="+t.TempDir())}
	address := func() string {
		found, err := podman.Address(t.Context(), os.Getenv("PATH"), "")
		must(t, err)
		return strings.TrimPrefix(found, "unix://")
	}
	for range 2 { // One that has ended is replaced.
		socket := address()
		info, err := os.Stat(filepath.Dir(socket))
		must(t, err)
		if again := address(); again != socket || fmt.Sprint(info.Mode()) != "drwx------" {
			t.Errorf("%s in a folder of mode %v, and then %s", socket, info.Mode(), again)
		}
		for _, s := range running {
			// This is all that the kernel does for a plugin that is killed.
			must(t, s.lifeline.Close())
			<-s.exited
		}
		if _, err := os.Stat(filepath.Dir(socket)); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("the socket's folder is left: %v", err)
		}
	}
}
