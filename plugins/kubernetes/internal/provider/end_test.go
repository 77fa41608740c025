package provider

import (
	"fmt"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestAnEndedPodSaysHow(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		arrange func(*world)
		script  string
		end     func(*world, *box)
		says    string
	}{
		"deleted": {end: func(w *world, b *box) { w.Admin("delete", "pod", b.name, "--wait=false") }, says: "was deleted"},
		"drained": {end: func(w *world, b *box) {
			w.Feed(fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, b.name),
				"create", "--filename=-", "--raw", "/api/v1/namespaces/"+w.Name+"/pods/"+b.name+"/eviction")
		}, says: "was evicted"},
		"out of storage": {
			arrange: func(w *world) { w.Options.Disk = "20m" },
			script:  "head -c 30M /dev/zero >big", says: "was evicted: Pod ephemeral local storage usage exceeds",
		},
		"out of memory": {
			arrange: func(w *world) { w.Options.Memory, w.Options.CPUs = "64m", 0.5 },
			// Cgroup v2 kills the whole container, and v1 only its likeliest process.
			script: "echo 1000 >/proc/1/oom_score_adj; tail /dev/zero", says: "ran out of memory",
		},
		"past its deadline": {end: func(w *world, b *box) {
			w.Admin("patch", "pod", b.name, "--patch", `{"spec": {"activeDeadlineSeconds": 1}}`)
		}, says: "reached its deadline"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if c.arrange != nil {
				c.arrange(w)
			}
			b := w.create()
			wait := b.hold(c.script)
			if c.end != nil {
				c.end(w, b)
			}
			fails(t, wait(), sdk.FailureGone, b.name, c.says)
			_, err := b.Exec(t.Context(), sdk.Command{Argv: []string{"true"}})
			fails(t, err, sdk.FailureGone, c.says)
			_, err = w.attach(b.ref)
			fails(t, err, sdk.FailureGone)
			must(t, destroy(t.Context(), w.config, b.ref))
		})
	}
}

func TestAPodLastsWhileConnectedAndThenExpires(t *testing.T) {
	const lifetime = 15 * time.Second
	w := newWorld(t)
	b, err := w.try(sdk.CreateRequest{Lifetime: lifetime})
	must(t, err)
	extended, err := w.try(sdk.CreateRequest{Lifetime: lifetime, Detached: true})
	must(t, err)
	_, err = extend(t.Context(), w.config, extended.ref, time.Hour)
	must(t, err)
	must(t, extended.Close())

	time.Sleep(lifetime + 3*time.Second)
	b.expect("echo alive", "alive")
	must(t, b.Close())
	w.Admin("wait", "pod/"+b.name, "--for=jsonpath={.status.phase}=Succeeded", "--timeout=3m")
	_, err = w.attach(b.ref)
	fails(t, err, sdk.FailureGone, "has expired: nobody was connected to it for 15s")
	_, err = extend(t.Context(), w.config, b.ref, time.Hour)
	fails(t, err, sdk.FailureGone, "has expired")

	// A lease is never shortened, and never passes the deadline.
	for _, c := range []struct{ asked, want time.Duration }{{time.Second, time.Hour}, {100 * time.Hour, defaultDeadline}} {
		end, err := extend(t.Context(), w.config, extended.ref, c.asked)
		must(t, err)
		if left := time.Until(end); (left - c.want).Abs() > 10*time.Minute {
			t.Errorf("extended by %v it has %v left, want about %v", c.asked, left, c.want)
		}
	}
}
