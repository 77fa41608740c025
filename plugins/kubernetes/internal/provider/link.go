package provider

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	guests = volume + "/guests"

	// probeScript prints the architecture, the home, and the guests that are there.
	// The image's home is kept if it can be, since agents are installed in it.
	probeScript = `set -e
[ -d "$HOME" ] && [ -O "$HOME" ] && [ -w "$HOME" ] || HOME=` + volume + `/home
mkdir -p "$HOME" ` + workspace + ` ` + guests + `
uname -m
printf '%s\n' "$HOME" ` + guests + `/*`

	// uploadScript gives $1 its name only if all its $2 bytes have come.
	uploadScript = `set -e
cat >"$1.$$"
[ $(wc -c <"$1.$$") -eq "$2" ]
chmod +x "$1.$$"
mv "$1.$$" "$1"`

	startScript = `cd ` + workspace + ` && HOME=$2 exec "$1"`
)

var architectures = map[string]string{"x86_64": "amd64", "aarch64": "arm64"}

// link is a connection to a guest.
type link struct {
	*guest.Client
	stream *stream
	home   string
}

func (l *link) broken() bool { return l.stream.open.Err() != nil }

// link puts the guest into a pod and starts it. It lasts as long as alive does.
func (k *cluster) link(ctx, alive context.Context, pod *corev1.Pod) (*link, error) {
	said, err := k.run(ctx, pod, shell(probeScript), nil)
	if err != nil {
		return nil, err
	}
	lines := strings.Split(said, "\n")
	if len(lines) < 3 || !path.IsAbs(lines[1]) {
		return nil, fmt.Errorf("its sh gave %q for its architecture and home", said)
	}
	machine, home, present := lines[0], lines[1], lines[2:]
	program, err := readGuest(machine)
	if err != nil {
		return nil, err
	}
	// Hosts of different versions may share a pod.
	name := fmt.Sprintf("%s/%.8x", guests, sha256.Sum256(program))
	if !slices.Contains(present, name) {
		if _, err := k.run(ctx, pod, shell(uploadScript, name, fmt.Sprint(len(program))), bytes.NewReader(program)); err != nil {
			return nil, fmt.Errorf("putting the guest in: %w", err)
		}
	}
	stream := k.stream(alive, pod, shell(startScript, name, home))
	client, err := guest.Connect(ctx, stream)
	if err != nil {
		return nil, err
	}
	return &link{Client: client, stream: stream, home: home}, nil
}

func readGuest(machine string) ([]byte, error) {
	goarch, known := architectures[machine]
	if !known {
		return nil, sdk.Failf(sdk.FailureUnavailable, "the pod's node is %q: choose amd64 or arm64 by a nodeSelector in the pod_template", machine)
	}
	file, err := guestBinary(goarch)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}

// guestBinary is replaced by tests, which are not beside the guest.
var guestBinary = guest.Binary
