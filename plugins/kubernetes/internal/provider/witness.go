package provider

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// silence is how long a connection must go unanswered to count as dropped. It outlasts
	// one lost packet.
	silence = 2500 * time.Millisecond
	// settleLimit is how long a cluster may take to apply a policy to a new pod.
	settleLimit = 10 * time.Second
)

// dialFrom is replaced by tests, whose cluster enforces no policy.
var dialFrom = (*guest.Client).DialTo

// proveClosed fails if the sandbox can reach a pod that is made for the purpose. A
// cluster accepts a policy whether or not anything in it enforces one.
func (s *sandbox) proveClosed(ctx context.Context, wanted *corev1.Pod, wait startup) error {
	pod, err := s.start(ctx, witnessFor(wanted, s.pod), wait)
	if pod != nil {
		// Should this fail, it goes with its owner.
		defer s.do(context.WithoutCancel(ctx), s.request("DELETE", "pods").Name(pod.Name), &corev1.Pod{}) //nolint:errcheck // As above.
	}
	var address netip.AddrPort
	if err == nil {
		listening, stop := context.WithCancel(ctx)
		defer stop()
		address, err = s.listenIn(listening, pod)
	}
	if err != nil {
		return fmt.Errorf("testing the NetworkPolicy with a second pod: %w", err)
	}
	for began := time.Now(); ; pause(ctx, retryPause) {
		if reached, err := s.reaches(ctx, address); err != nil || !reached {
			return err
		}
		if time.Since(began) > settleLimit {
			return unenforced("the pod reached another in spite of its NetworkPolicy; install a network plugin that enforces those, such as Cilium or Calico, and do without hostNetwork")
		}
	}
}

// witnessFor returns a pod that is admitted and placed as the sandbox's was, with none
// of its volumes or services, and with the cluster's usual network.
func witnessFor(wanted, owner *corev1.Pod) *corev1.Pod {
	spec := wanted.Spec.DeepCopy()
	own, model := spec.Volumes[len(spec.Volumes)-1], spec.Containers[0]
	spec.Volumes, spec.InitContainers, spec.HostNetwork = []corev1.Volume{own}, nil, false
	spec.Containers = []corev1.Container{{
		Name: model.Name, Image: model.Image, ImagePullPolicy: model.ImagePullPolicy, Command: model.Command, Lifecycle: model.Lifecycle,
		SecurityContext: model.SecurityContext, Resources: model.Resources, VolumeMounts: model.VolumeMounts[len(model.VolumeMounts)-1:],
	}}
	// A quota wants each resource named, but the witness needs little of it.
	for name, enough := range witnessResources {
		for _, list := range []corev1.ResourceList{model.Resources.Requests, model.Resources.Limits} {
			if asked, ok := list[name]; ok && asked.Cmp(enough) > 0 {
				list[name] = enough
			}
		}
	}
	return &corev1.Pod{Spec: *spec, ObjectMeta: metav1.ObjectMeta{
		Name: owner.Name + ".witness", Labels: witnessLabels(wanted.Labels),
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: owner.Name, UID: owner.UID}},
	}}
}

var witnessResources = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("250m"), corev1.ResourceMemory: resource.MustParse("128Mi")}

func witnessLabels(of map[string]string) map[string]string {
	kept := maps.Clone(of)
	delete(kept, idLabel)
	delete(kept, networkLabel)
	return kept
}

// listenIn holds a port at a pod's address until ctx ends.
func (k *cluster) listenIn(ctx context.Context, pod *corev1.Pod) (netip.AddrPort, error) {
	address, err := netip.ParseAddr(pod.Status.PodIP)
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("it has no address: %w", err)
	}
	var port uint16
	err = persist(ctx, ctx, func(once context.Context) error {
		l, err := k.link(once, ctx, pod)
		if err != nil {
			return err
		}
		listener, err := l.ListenAt(once, netip.AddrPortFrom(address, 0))
		if err == nil {
			port = listener.Port()
		}
		return err
	})
	return netip.AddrPortFrom(address, port), err
}

func (s *sandbox) reaches(ctx context.Context, address netip.AddrPort) (bool, error) {
	l, err := s.reach(ctx)
	if err != nil {
		return false, err
	}
	brief, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	conn, err := dialFrom(l.Client, brief, address)
	if err == nil {
		return true, conn.Close()
	}
	if sdk.ClassOf(err) == sdk.FailureUnavailable {
		return false, nil
	}
	// The silence must be the network's, and not the guest's.
	_, err = l.Exec(ctx, sdk.Command{Argv: shell(":")})
	return false, err
}
