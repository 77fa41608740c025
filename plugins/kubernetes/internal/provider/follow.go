package provider

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// follow gives each state of a pod, and then nil when it no longer exists. It rides
// out a cluster that does not answer, and closes the channel only when ctx ends.
func (k *cluster) follow(ctx context.Context, pod *corev1.Pod) <-chan *corev1.Pod {
	states := make(chan *corev1.Pod)
	send := func(state *corev1.Pod) {
		select {
		case states <- state:
		case <-ctx.Done():
		}
	}
	go func() {
		defer close(states)
		for again := true; again; again = pause(ctx, time.Second) {
			now, err := k.get(ctx, pod.Name)
			if err != nil {
				continue
			}
			if now == nil || now.UID != pod.UID {
				send(nil)
				continue
			}
			send(now)
			k.watch(ctx, now, send)
		}
	}()
	return states
}

func (k *cluster) watch(ctx context.Context, from *corev1.Pod, send func(*corev1.Pod)) {
	options := &metav1.ListOptions{Watch: true, FieldSelector: "metadata.name=" + from.Name, ResourceVersion: from.ResourceVersion}
	changes, err := k.request("GET", "pods").VersionedParams(options, k.params).Watch(ctx)
	if err != nil {
		return
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		pod, ok := change.Object.(*corev1.Pod)
		if !ok || pod.UID != from.UID {
			return
		}
		if send(pod); change.Type == watch.Deleted {
			send(nil)
		}
	}
}

// gone is nil while the pod can run commands, or may yet.
func (k *cluster) gone(name string, pod *corev1.Pod) error {
	how := ending(pod)
	if how == "" {
		return nil
	}
	return sdk.Failf(sdk.FailureGone, "the pod %s/%s %s", k.namespace, name, strings.TrimSpace(how))
}

func ending(pod *corev1.Pod) string {
	if pod == nil {
		return "no longer exists: it was deleted"
	}
	status := pod.Status
	for _, condition := range status.Conditions {
		if condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue && (over(pod) || pod.DeletionTimestamp != nil) {
			return "was evicted: " + cmp.Or(condition.Message, condition.Reason)
		}
	}
	exit := containerOf(pod).Terminated
	switch {
	case status.Reason == "Evicted":
		return "was evicted: " + status.Message
	case status.Reason == "DeadlineExceeded":
		return "reached its deadline; the option deadline allows more"
	case pod.DeletionTimestamp != nil:
		return "was deleted"
	case exit != nil && exit.ExitCode == 0:
		return fmt.Sprintf("has expired: nobody was connected to it for %v", lifetimeOf(pod))
	case exit != nil && exit.Reason == "OOMKilled":
		return "ran out of memory and was killed; the option memory allows more"
	case !over(pod):
		return "" // Why the kubelet has killed a container comes with the phase.
	case exit != nil && status.Reason == "":
		return fmt.Sprintf("has ended with code %d (%s) %s", exit.ExitCode, exit.Reason, exit.Message)
	}
	for _, c := range status.InitContainerStatuses {
		if exit := c.State.Terminated; exit != nil && exit.ExitCode != 0 && status.Reason == "" {
			return fmt.Sprintf("has failed: its container %s ended with code %d (%s) %s", c.Name, exit.ExitCode, exit.Reason, exit.Message)
		}
	}
	return fmt.Sprintf("has failed (%s): %s", status.Reason, status.Message)
}

func over(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// containerOf is the state of the agent's container. A cluster may have added others.
func containerOf(pod *corev1.Pod) corev1.ContainerState {
	for _, c := range pod.Status.ContainerStatuses {
		if c.Name == containerName {
			return c.State
		}
	}
	return corev1.ContainerState{}
}
