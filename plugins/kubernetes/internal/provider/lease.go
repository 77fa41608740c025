package provider

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// defaultLifetime gives a later host time to fetch a dead one's work.
	defaultLifetime = 15 * time.Minute
	// shortestLifetime leaves room to renew a lease over a slow connection.
	shortestLifetime = 15 * time.Second
)

// A lease is an empty file named after the second, by the node's clock, at which
// it runs out. The latest counts, so that writers need not take turns.
const (
	leases   = volume + "/leases"
	stopping = volume + "/stopping"

	// readLeases raises $end to the latest, and removes those before it.
	readLeases = `for lease in ` + leases + `/*; do
	lease=${lease##*/}
	case $lease in *[!0-9]*) continue ;; esac
	if [ "$lease" -gt "$end" ]; then rm -f ` + leases + `/"$end"; end=$lease; fi
done
now=$(date +%s)
`

	// keeperScript is the pod's first process. It gives a plugin five minutes to take
	// the first lease. An agent's stray kill must not end it, so it heeds a signal only
	// after the kubelet has run stopScript.
	keeperScript = `trap '[ ! -e ` + stopping + ` ] || exit 143' HUP INT QUIT TERM
end=0 waited=0
while :; do
` + readLeases + `if [ "$end" -gt "$now" ]; then sleep $((end - now)) & wait $!
elif [ "$end" = 0 ] && [ $((waited += 1)) -lt 300 ]; then sleep 1
else exit 0; fi
done`
	stopScript = `: >` + stopping

	// leaseScript takes a lease of $1 seconds, and prints how many the pod has left.
	leaseScript = `set -e
mkdir -p ` + leases + `
: >` + leases + `/$(($(date +%s) + $1 + 1))
end=0
` + readLeases + `echo $((end - now))`
)

func takeLease(lifetime time.Duration) []string {
	return shell(leaseScript, strconv.FormatInt(seconds(min(lifetime, longestDuration)), 10))
}

// seconds rounds up.
func seconds(d time.Duration) int64 {
	return int64(d/time.Second) + int64(min(d%time.Second, 1))
}

func lifetimeOf(pod *corev1.Pod) time.Duration {
	lifetime, err := time.ParseDuration(pod.Annotations[lifetimeAnnotation])
	if err != nil || lifetime < shortestLifetime {
		return defaultLifetime
	}
	return lifetime
}

func (s *sandbox) renew(ctx context.Context, through sdk.Executor) {
	// The next renewal makes up for one that fails.
	_, _ = through.Exec(ctx, sdk.Command{Argv: takeLease(lifetimeOf(s.pod)), Dir: "/"})
}

// keepAlive also finds a stream that has gone silent, and mends one that has dropped.
func (s *sandbox) keepAlive() {
	for pause(s.alive, min(lifetimeOf(s.pod)/8, time.Minute)) {
		ctx, cancel := context.WithTimeout(s.alive, tryLimit)
		s.renew(ctx, s)
		cancel()
	}
}

// lease has a pod last at least so long, and returns when it will end.
func (k *cluster) lease(ctx context.Context, pod *corev1.Pod, lifetime time.Duration) (time.Time, error) {
	said, err := k.run(ctx, pod, takeLease(lifetime), nil)
	if err != nil {
		return time.Time{}, err
	}
	left, err := strconv.ParseInt(strings.TrimSpace(said), 10, 32)
	if err != nil {
		return time.Time{}, fmt.Errorf("the pod %s gave %q as the seconds that it has left", pod.Name, said)
	}
	end := time.Now().Add(time.Duration(left) * time.Second)
	if start, limit := pod.Status.StartTime, pod.Spec.ActiveDeadlineSeconds; start != nil && limit != nil {
		if deadline := start.Add(time.Duration(*limit) * time.Second); deadline.Before(end) {
			return deadline, nil
		}
	}
	return end, nil
}
