package cloud

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// folder holds the guest, and files on their way in and out.
const folder = "/tmp/.sandcastle"

// probe prints the machine, and the guests that earlier connections left.
const probe = `mkdir -p -m 700 ` + folder + ` && echo "probed:" $(uname -m) ` + folder + `/guest-* ":"`

var (
	probed        = regexp.MustCompile(`probed: (\S+) (.*) :`)
	architectures = map[string]string{"x86_64": "amd64", "aarch64": "arm64"}
)

// install uploads the guest unless the sandbox has it, and returns the script that runs it.
func install(ctx context.Context, box Box, root bool) (script string, err error) {
	machine, present, err := survey(ctx, box)
	if err != nil {
		return "", err
	}
	arch, known := architectures[machine]
	if !known {
		return "", sdk.Failf(sdk.FailureUnavailable, "the sandbox's machine is %q: use an amd64 or arm64 image", machine)
	}
	local, err := guest.Binary(arch)
	if err != nil {
		return "", err
	}
	program, err := os.ReadFile(local)
	if err != nil {
		return "", err
	}
	path := fmt.Sprintf("%s/guest-%.8x", folder, sha256.Sum256(program))
	if !slices.Contains(present, path) {
		upload := folder + "/" + rand.Text()
		if err := box.Upload(ctx, upload, program); err != nil {
			return "", err
		}
		// The upload may be another user's, and a second run of this finds it gone.
		script = fmt.Sprintf(`[ -x %[2]s ] || { cat %[1]s >%[1]s.$$ && chmod 755 %[1]s.$$ && mv -f %[1]s.$$ %[2]s && rm -f %[1]s; }; `, upload, path)
	}
	if root {
		// sudo would drop the image's PATH. Root's caches stay out of the agent's home.
		return script + fmt.Sprintf(`as=; [ "$(id -u)" = 0 ] || as="sudo -n -E"; exec $as env "PATH=$PATH" HOME=/root %s lines %v`, path, patience), nil
	}
	return script + fmt.Sprintf("exec %s lines %v", path, patience), nil
}

func survey(ctx context.Context, box Box) (machine string, guests []string, err error) {
	var said []byte
	// Some services cannot replay a stream that dropped, so the probe is run afresh.
	for attempt, pauses := 1, (backoff{}); ; attempt++ {
		if said, err = outputOf(ctx, box, probe); err != nil {
			return "", nil, err
		}
		if match := probed.FindSubmatch(said); match != nil {
			return string(match[1]), strings.Fields(string(match[2])), nil
		}
		if attempt == attempts {
			return "", nil, fmt.Errorf("the image needs sh, uname and a /tmp that its user can write to; it said %q", said)
		}
		if err := pauses.wait(ctx, nil); err != nil {
			return "", nil, err
		}
	}
}

// outputOf returns what came before the script ended or the stream dropped.
func outputOf(ctx context.Context, box Box, script string) ([]byte, error) {
	process, err := box.Start(ctx, script)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, streamSilence)
	defer cancel()
	defer process.Release(ctx)
	output, err := process.Output(ctx)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	said, _ := io.ReadAll(io.LimitReader(output, maxSaid))
	return said, nil
}
