package conformance

import (
	"context"
	"fmt"

	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// excesses each go a few times over one limit, so a provider that ignores it comes to no harm.
var excesses = []struct{ what, script string }{
	{"filled /tmp with 4 MiB", `head -c 4194304 /dev/zero >/tmp/full; code=$?; rm -f /tmp/full; exit $code`},
	{"wrote outside its own folders", `touch /written || touch /etc/written || touch /usr/written`},
	{"has capabilities, or can gain privileges", `! grep -q '^CapEff:.0*$' /proc/self/status || ! grep -q '^NoNewPrivs:.1' /proc/self/status`},
	{"held 256 MiB", `{ head -c 268435456 /dev/zero && sleep 3; } | tail -n 1 >/dev/null`},
	{"had 200 processes", `n=0; while [ $((n += 1)) -le 200 ]; do sleep 3 & done; wait`},
}

var limitCases = []Case{{
	Name:   "limits",
	Demand: "A sandbox keeps to `limits`, and outlives a command that goes over one.",
	needs:  []need{declares("limits", (*pb.SandboxTraits).GetLimits)},
	run: func(ctx context.Context, s *Suite) error {
		b, err := s.createIfEnforced(&pb.CreateRequest{Limits: &pb.Limits{MemoryBytes: 64 << 20, Processes: 64, TmpBytes: 1 << 20, Hardened: true}})
		if err != nil {
			return err
		}
		defer s.discard(b)
		for _, excess := range excesses {
			c := b.start(ctx, sh(excess.script), nil)
			if err := c.wait(); err != nil {
				return err
			}
			if c.code == 0 {
				return fmt.Errorf("a command %s", excess.what)
			}
		}
		return b.expect(ctx, sh(`echo fits >/tmp/small && cat /tmp/small`), "fits\n")
	},
}}
