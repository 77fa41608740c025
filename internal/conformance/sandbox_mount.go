package conformance

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

const (
	// privateFile is on the host, beside what is shared.
	privateFile = "not-shared"
	// outerMount is outside the workspace.
	outerMount = "/conformance/outer"
)

// share lays out a sandbox's host folders, and adds to the request those that
// it shares: mounts of the shapes that keep a repository's .git safe. A mount that
// the request has already is of the workspace, and stays the only one.
func (b *box) share(request *pb.CreateRequest, isolation sdk.Isolation) error {
	workspace := filepath.Base(b.hostWorkspace())
	contents := map[string]string{privateFile: "private\n"}
	if isolation != sdk.Isolated {
		request.Workspace = []byte(b.hostWorkspace())
		contents[workspace+"/from-host"] = "host\n"
	}
	if len(request.GetMounts()) > 0 {
		request.Mounts[0].Host = request.GetWorkspace()
	} else if isolation == sdk.BindMount {
		for _, name := range []string{"/locked/file", "/open/file", "/pointer"} {
			contents[name], contents[workspace+name] = "mounted\n", "covered\n"
		}
		contents["outer/file"] = "mounted\n"
		mount := func(host, sandbox string, readOnly bool) *pb.Mount {
			return &pb.Mount{Host: []byte(filepath.Join(b.dir, host)), Sandbox: []byte(sandbox), ReadOnly: readOnly}
		}
		request.Mounts = []*pb.Mount{mount("outer", outerMount, true), mount("locked", "locked", true), mount("open", "open", false), mount("pointer", "pointer", true)}
	}
	for name, content := range contents {
		file := filepath.Join(b.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(content), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// hostHas wants a file under the sandbox's host folder to have that content.
func (b *box) hostHas(name, want string) error {
	got, err := os.ReadFile(filepath.Join(b.dir, name))
	if err != nil {
		return during("on the host", err)
	}
	return same("on the host, "+name, string(got), want)
}

var needsMounts = []need{isolationIs(sdk.BindMount)}

var mountCases = []Case{{
	Name:   "workspace-shared",
	Demand: "The workspace is the host folder that Create was given. What a command makes there, the host's user can read and remove.",
	needs:  []need{isolationIs(sdk.BindMount, sdk.Unconfined)},
	run: inSandbox(func(ctx context.Context, b *box) error {
		return steps(
			func() error {
				return b.expect(ctx, sh(`cat from-host; umask 077; mkdir made; echo sandbox >made/file`), "host\n")
			},
			func() error { return b.hostHas(filepath.Base(b.hostWorkspace())+"/made/file", "sandbox\n") },
			func() error { return os.RemoveAll(filepath.Join(b.hostWorkspace(), "made")) },
		)
	}),
}, {
	Name:   "mounts-shared",
	Demand: "Each mount shows a host file or folder at its path, absolute or relative to the workspace, and covers what was there. Writes to a writable one reach the host.",
	needs:  needsMounts,
	run: inSandbox(func(ctx context.Context, b *box) error {
		if err := b.expect(ctx, sh(`cat locked/file open/file pointer "$1/file" && echo sandbox >open/new`, outerMount), "mounted\nmounted\nmounted\nmounted\n"); err != nil {
			return err
		}
		return b.hostHas("open/new", "sandbox\n")
	}),
}, {
	Name:   "mounts-read-only",
	Demand: "No command changes what is mounted read-only, not even as root. The host's safety rests on it.",
	needs:  needsMounts,
	run: asEachUser(`for file in locked/file locked/new pointer "$1/file"; do
mount -o remount,bind,rw "${file%/*}"; (echo changed >"$file") && echo "it wrote to $file"; done; true`),
}, {
	Name:   "mounts-fixed",
	Demand: "No command undoes, moves or gets under a mount, not even as root. The host's safety rests on it.",
	needs:  needsMounts,
	run: asEachUser(`for mount in locked open pointer; do
umount "$mount" && echo "it unmounted $mount"; mv "$mount" "$mount.moved" && echo "it moved $mount"; done
rm -f pointer && echo "it removed pointer"; grep -l covered locked/file open/file pointer; true`),
}, {
	Name:   "workspace-read-only",
	Demand: "A read-only mount at `.` takes the place of the workspace's own. Commands start there and read its files, and none changes them, not even as root.",
	needs:  needsMounts,
	run: func(ctx context.Context, s *Suite) error {
		b, err := s.create(&pb.CreateRequest{Mounts: []*pb.Mount{{Sandbox: []byte("."), ReadOnly: true}}})
		if err != nil {
			return err
		}
		defer s.discard(b)
		return s.expectOfEachUser(ctx, b, sh(`cat from-host; mount -o remount,bind,rw "$PWD" >&2
			for file in from-host new; do (echo changed >"$file") && echo "it wrote to $file"; done; true`), "host\n")
	},
}}

// asEachUser runs a script, which prints what it should not have been able to do,
// as the agent's user and as root.
func asEachUser(script string) func(context.Context, *Suite) error {
	return withSandbox(func(ctx context.Context, s *Suite, b *box) error {
		return s.expectOfEachUser(ctx, b, sh(script, outerMount), "")
	})
}

func (s *Suite) expectOfEachUser(ctx context.Context, b *box, start *pb.ExecStart, want string) error {
	if err := b.expect(ctx, start, want); err != nil || !s.traits().GetRoot() {
		return err
	}
	start.Root = true
	return during("as root", b.expect(ctx, start, want))
}
