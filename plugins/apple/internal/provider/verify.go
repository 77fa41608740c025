package provider

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const maxOutput, maxComplaint = 16 << 20, 4 << 10

var unescapeMountPoint = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// verify looks from inside at what the host's safety rests on, before any agent
// has run. It depends on the kernel and on macOS, which no flag speaks for.
func verify(ctx context.Context, box sdk.Executor, layout mounts.Layout) error {
	fault, err := findFault(ctx, box, layout)
	if err != nil {
		return fmt.Errorf("inspecting the new container, whose image needs /bin/sh and cat: %w", err)
	}
	if fault != "" {
		return fmt.Errorf("the apple sandbox cannot protect the host here: %s; use another sandbox, such as docker", fault)
	}
	return nil
}

func findFault(ctx context.Context, box sdk.Executor, layout mounts.Layout) (string, error) {
	table, err := script(ctx, box, "cat /proc/self/mountinfo")
	if err != nil {
		return "", err
	}
	readOnly := map[string]bool{}
	for line := range strings.Lines(table) {
		if fields := strings.Split(line, " "); len(fields) > 5 {
			readOnly[unescapeMountPoint.Replace(fields[4])] = strings.HasPrefix(fields[5], "ro")
		}
	}
	var pairs []string
	for _, m := range layout.Binds {
		if !layout.Required(m.Sandbox) {
			continue
		}
		switch frozen, mounted := readOnly[m.Sandbox]; {
		case !mounted:
			return fmt.Sprintf("nothing is mounted at %q", m.Sandbox), nil
		case m.ReadOnly && !frozen:
			return fmt.Sprintf("%q is writable", m.Sandbox), nil
		}
		if rel, inside := strings.CutPrefix(m.Sandbox, workspace+"/"); inside && mounts.AnswersTo(layout.Binds[0].Host, rel) {
			pairs = append(pairs, m.Sandbox, path.Join(workspace, mounts.OtherCase(rel)))
		}
	}
	return script(ctx, box, `
		if unshare -U true 2>/dev/null; then printf 'its kernel lets commands make user namespaces'; exit; fi
		while [ $# -gt 0 ]; do
			if [ -e "$2" ] && ! [ "$1" -ef "$2" ]; then printf '%s leads under a mount, as this disk ignores case' "$2"; exit; fi
			shift 2
		done`, pairs...)
}

func script(ctx context.Context, box sdk.Executor, text string, args ...string) (string, error) {
	return output(ctx, box, sdk.Command{Argv: append([]string{"/bin/sh", "-c", text, "sh"}, args...)})
}

// output runs a command that must succeed.
func output(ctx context.Context, box sdk.Executor, cmd sdk.Command) (string, error) {
	printed, complaint := tail.New(maxOutput), tail.New(maxComplaint)
	cmd.Stdout, cmd.Stderr = printed, complaint
	exit, err := box.Exec(ctx, cmd)
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("exit code %d: %s", exit.Code, complaint)
	}
	return printed.String(), err
}
