package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// secretName guesses which host variables are secret, since they are not declared so.
var secretName = regexp.MustCompile(`KEY$|TOKEN$|SECRET|PASSWORD`)

// placeCases are about the sandbox that Create makes.
var placeCases = []Case{{
	Name:   "create",
	Demand: "Create ends with the absolute paths of a workspace and of a home that is not in it.",
	run: inSandbox(func(_ context.Context, b *box) error {
		workspace, home := string(b.GetWorkspace()), string(b.GetHome())
		if !path.IsAbs(workspace) || !path.IsAbs(home) || within(home, workspace) {
			return fmt.Errorf("the workspace is %s and the home is %s", quote(workspace), quote(home))
		}
		return nil
	}),
}, {
	Name:   "workspace-and-home",
	Demand: "The agent's user owns the workspace and the home, and can write in them. Commands start in the workspace, with HOME set to the home.",
	run: withSandbox(func(ctx context.Context, s *Suite, b *box) error {
		folders := []string{string(b.GetWorkspace()), string(b.GetHome())}
		err := b.expect(ctx, sh(`[ . -ef "$1" ] || echo "it starts in $PWD"; [ "$HOME" = "$2" ] || echo "HOME is $HOME"`, folders...), "")
		if s.isolation() == sdk.Unconfined {
			folders = folders[:1] // The home is the user's own.
		}
		return errors.Join(err, b.expect(ctx, sh(`name=$1; shift; for dir; do
[ -O "$dir" ] || echo "$dir is another user's"; mkdir "$dir/$name" && rmdir "$dir/$name" || exit; done`, append([]string{unique()}, folders...)...), ""))
	}),
}, {
	Name:   "tools",
	Demand: "An isolated sandbox has sh, git, tar and gzip, with which the host moves files in and out.",
	needs:  []need{isolationIs(sdk.Isolated)},
	run: inSandbox(func(ctx context.Context, b *box) error {
		return b.expect(ctx, sh(`for tool in git tar gzip; do command -v $tool >/dev/null || echo "no $tool"; done; git --version >/dev/null`), "")
	}),
}, {
	Name:   "host-hidden",
	Demand: "A sandbox sees no folder of the host's but those that Create was asked to share.",
	needs:  []need{isolationIs(sdk.BindMount, sdk.Isolated)},
	run: inSandbox(func(ctx context.Context, b *box) error {
		return b.expect(ctx, sh(`for file in "$1" "../$2"; do [ ! -e "$file" ] || echo "it sees $file"; done`, filepath.Join(b.dir, privateFile), privateFile), "")
	}),
}, {
	Name:   "host-secrets",
	Demand: "The provider's own keys enter no sandbox, and are not in the handle, which the host stores.",
	run: withSandbox(func(ctx context.Context, s *Suite, b *box) error {
		env, err := b.output(ctx, program("env"))
		if err != nil {
			return err
		}
		err = skip("the provider is given no host variable whose name looks like a secret's")
		for _, entry := range s.provider.HostEnv() {
			switch name, value, _ := strings.Cut(entry, "="); {
			case !secretName.MatchString(name) || len(value) < 8:
			case strings.Contains(env, value):
				return fmt.Errorf("the value of %s is in the environment of a command", name)
			case bytes.Contains(b.GetHandle(), []byte(value)):
				return fmt.Errorf("the value of %s is in the handle", name)
			default:
				err = nil
			}
		}
		return err
	}),
}, {
	Name:   "root",
	Demand: "A command with `root` runs as user 0, and one without it still runs as the agent's user afterwards.",
	needs:  []need{declares("root", (*pb.SandboxTraits).GetRoot)},
	run: inSandbox(func(ctx context.Context, b *box) error {
		agent, err := b.output(ctx, program("id", "-u"))
		if err != nil {
			return err
		}
		asRoot := program("id", "-u")
		asRoot.Root = true
		if err = b.expect(ctx, asRoot, "0\n"); pluginhost.Class(err) == sdk.FailureInvalid {
			return skip(fmt.Sprintf("the provider refuses root with these options: %v", err))
		}
		return errors.Join(err, b.expect(ctx, program("id", "-u"), agent))
	}),
}}

func within(inner, outer string) bool {
	return strings.HasPrefix(path.Clean(inner)+"/", strings.TrimSuffix(path.Clean(outer), "/")+"/")
}
