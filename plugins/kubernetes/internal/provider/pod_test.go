package provider

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestDefaultPod(t *testing.T) {
	w := newWorld(t)
	must(t, check(t.Context(), w.config))
	if pods := w.Pods(); pods != "" {
		t.Errorf("Check made %s", pods)
	}
	b := w.create()
	b.expect(`id -u; echo "$HOME"; image-tool; git init -q && git status --short`, "1000\n/home/agent\ninstalled in the image")
	b.expect(`awk '/^(CapBnd|NoNewPrivs|Seccomp):/ { print $2 }' /proc/self/status`, "0000000000000000\n1\n2")
	b.expect(`! test -e /var/run/secrets`, "")
	if got := w.Admin("get", "pod", b.name, "--output=jsonpath={.spec.activeDeadlineSeconds}"); got != "86400" {
		t.Errorf("the deadline is %q", got)
	}
	// An agent that tidies up after itself must not take the pod along.
	b.expect(`kill -TERM 1; kill -INT 1; kill -KILL 1; pkill -KILL sleep; rm -r `+leases+`; sleep 1`, "")
	b.expect("echo alive", "alive")
}

func TestUsers(t *testing.T) {
	t.Parallel()
	const script = `echo $(id -u) $(id -g) "$HOME"; test -O "$HOME" && test -O .`
	t.Run("an image for root", func(t *testing.T) {
		w := newWorld(t)
		w.Options.Image += "-root"
		w.create().expect(script, "1000 1000 /home/agent")
	})
	t.Run("a user without a home", func(t *testing.T) {
		w := newWorld(t)
		w.Options.UID, w.Options.GID = new(4321), new(4322)
		w.create().expect(script, "4321 4322 /sandcastle/home")
	})
}

func TestOptionsAreLaidOverTheTemplate(t *testing.T) {
	w := newWorld(t)
	w.Admin("create", "configmap", "settings", "--from-literal=word=mounted")
	w.Options.Memory, w.Options.CPUs, w.Options.Deadline, w.Options.ServiceAccount = "256m", 0.25, "2h", "sandcastle"
	w.template(`
kind: Pod
metadata: {labels: {team: blue}}
spec:
  automountServiceAccountToken: true
  volumes: [{name: settings, configMap: {name: settings}}]
  initContainers: [{name: helper, image: "` + w.Image + `", restartPolicy: Always}]
  containers:
  - name: sandbox
    image: overridden
    env: [{name: WORD, value: set}]
    resources: {limits: {memory: 1Gi, ephemeral-storage: 1Gi}}
    securityContext: {readOnlyRootFilesystem: true}
    volumeMounts: [{name: settings, mountPath: /settings}]
`)
	b := w.create()
	b.expect(`echo $WORD $(cat /settings/word) $HOME; test -s `+serviceAccountDir+`/token`, "set mounted /sandcastle/home")
	got := w.Admin("get", "pod", b.name, "--output=jsonpath={.metadata.labels.team} {.spec.serviceAccountName} {.spec.activeDeadlineSeconds} {.spec.containers[0].resources.limits}")
	if want := `blue sandcastle 7200 {"cpu":"250m","ephemeral-storage":"1Gi","memory":"256Mi"}`; got != want {
		t.Errorf("the pod has %s, want %s", got, want)
	}
}

func TestRefusedPods(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		arrange func(*world)
		class   sdk.FailureClass
		says    string
	}{
		"no image":              {func(w *world) { w.Options.Image = "" }, sdk.FailureUnavailable, "set the option image"},
		"no role there":         {func(w *world) { w.Options.Namespace = "default" }, sdk.FailureUnavailable, "rbac.yaml"},
		"a bad token":           {func(w *world) { w.Login("{token: wrong}") }, sdk.FailureLogin, "log in again"},
		"no such runtime class": {func(w *world) { w.Options.RuntimeClass = "absent" }, sdk.FailureUnavailable, `RuntimeClass "absent" not found`},
		"no such account":       {func(w *world) { w.Options.ServiceAccount = "absent" }, sdk.FailureUnavailable, `serviceaccount "absent" not found`},
		"a policy":              {func(w *world) { w.template("spec: {hostPID: true}") }, sdk.FailureUnavailable, "violates PodSecurity"},
		"an invalid template":   {func(w *world) { w.template("spec: {dnsPolicy: Odd}") }, sdk.FailureInvalid, "spec.dnsPolicy"},
		"a quota": {func(w *world) {
			w.Admin("create", "quota", "none", "--hard=pods=0")
			w.Admin("wait", "quota/none", "--for=jsonpath={.status.used.pods}=0", "--timeout=2m")
		}, sdk.FailureUnavailable, "exceeded quota: none"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.arrange(w)
			fails(t, check(t.Context(), w.config), c.class, c.says)
			_, err := w.try(sdk.CreateRequest{})
			fails(t, err, c.class, c.says)
		})
	}
}

func TestARoleWithoutExec(t *testing.T) {
	w := newWorld(t)
	w.Admin("patch", "role", "sandcastle", "--type=json", "--patch", `[{"op": "remove", "path": "/rules/1"}]`)
	_, err := w.try(sdk.CreateRequest{})
	fails(t, err, sdk.FailureUnavailable, "pods/exec", "rbac.yaml")
}

func TestPodsThatCannotStart(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ template, says string }{
		"no such image":  {`{containers: [{name: sandbox, image: "localhost:1/absent"}]}`, `the image "localhost:1/absent" cannot be pulled`},
		"no such secret": {`{containers: [{name: sandbox, image: "IMAGE", envFrom: [{secretRef: {name: absent}}]}]}`, `secret "absent" not found`},
		"no sh":          {`{containers: [{name: sandbox, image: "IMAGE", env: [{name: PATH, value: /absent}]}]}`, `"sh": executable file not found`},
		"a failed init container": {
			`{containers: [{name: sandbox, image: "IMAGE"}], initContainers: [{name: first, image: "IMAGE", command: [sh, -c, exit 3]}]}`,
			"container first ended with code 3",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Options.Image = ""
			w.template("spec: " + strings.ReplaceAll(c.template, "IMAGE", w.Image))
			b, err := w.try(sdk.CreateRequest{})
			fails(t, err, sdk.FailureOther, c.says)
			must(t, destroy(t.Context(), w.config, b.ref))
			if pods := w.Pods(); pods != "" {
				t.Errorf("%s is left", pods)
			}
		})
	}
}

func TestAWaitingPodSaysWhy(t *testing.T) {
	t.Parallel()
	for says, template := range map[string]string{
		"Insufficient cpu":          `spec: {containers: [{name: sandbox, resources: {requests: {cpu: 9000}}}]}`,
		`secret "absent" not found`: `spec: {volumes: [{name: v, secret: {secretName: absent}}], containers: [{name: sandbox, volumeMounts: [{name: v, mountPath: /v}]}]}`,
	} {
		t.Run(says, func(t *testing.T) {
			w := newWorld(t)
			w.template(template)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var notices []string
			_, err := create(ctx, w.config, sdk.CreateRequest{ID: "waiting", Notify: func(text string) {
				if notices = append(notices, text); strings.Contains(text, says) {
					cancel()
				}
			}})
			if !errors.Is(err, context.Canceled) {
				t.Fatalf("%v, after %q", err, notices)
			}
			w.Options.StartTimeout = "1s"
			_, err = w.attach(sdk.SandboxRef{ID: "waiting"})
			fails(t, err, sdk.FailureOther, "start_timeout", says)
		})
	}
}

func TestListHasEveryPageAndNoOtherPod(t *testing.T) {
	w := newWorld(t)
	w.template("spec: {nodeSelector: {absent: label}}")
	s, k, err := open(w.config, handle{})
	must(t, err)
	want := []string{"a", "b", "c", "d", "e"}
	for _, id := range append(want, "foreign") {
		pod, err := s.pod(sdk.CreateRequest{ID: id})
		must(t, err)
		if id == "foreign" {
			pod.Labels = nil
		}
		_, err = k.submit(t.Context(), pod)
		must(t, err)
	}
	all, err := list(t.Context(), w.config)
	must(t, err)
	if !slices.EqualFunc(all, want, func(l sdk.Listing, id string) bool { return l.ID == id && l.State == "Pending" }) {
		t.Errorf("List gave %v", all)
	}
	must(t, destroy(t.Context(), w.config, sdk.SandboxRef{ID: "foreign"}))
	w.Admin("get", "pod", namePrefix+"foreign")
}
