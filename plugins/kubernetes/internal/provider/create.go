package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// patience is how long a pod may take to start before its events are read.
const patience = 2 * time.Second

var errImageUser = errors.New("the image's user is root or a name, and the pod may not run as root: set the option uid")

// startup is how a pod's start is waited for.
type startup struct {
	limit  time.Duration
	notify func(string)
}

func create(ctx context.Context, c config, request sdk.CreateRequest) (sdk.Sandbox, error) {
	s, k, err := open(c, handle{})
	if err != nil {
		return nil, err
	}
	wanted, err := s.pod(request)
	if err != nil {
		return nil, err
	}
	closed := request.NetworkMode == sdk.NetworkNone
	if closed {
		if err := k.checkPolicies(ctx, wanted.Labels); err != nil {
			return nil, err
		}
	}
	wait := startup{s.startTimeout, request.Notify}
	pod, err := k.start(ctx, wanted, wait)
	// Only the node can tell which user an image has.
	if all := wanted.Spec.SecurityContext; errors.Is(err, errImageUser) && all.RunAsUser == nil {
		all.RunAsUser, all.RunAsGroup = new(int64(fallbackUser)), cmp.Or(all.RunAsGroup, new(int64(fallbackUser)))
		if err = k.remove(ctx, pod); err == nil {
			pod, err = k.start(ctx, wanted, wait)
		}
	}
	if err != nil {
		return nil, err
	}
	box, err := k.connect(ctx, pod)
	if err != nil {
		return nil, err
	}
	if closed {
		if err := box.proveClosed(ctx, wanted, wait); err != nil {
			return nil, errors.Join(err, box.Close())
		}
	}
	return box, nil
}

// start returns the pod even if it does not run.
func (k *cluster) start(ctx context.Context, wanted *corev1.Pod, wait startup) (*corev1.Pod, error) {
	// A request that was cut off could make the pod after Destroy had looked for it.
	pod, err := k.submit(context.WithoutCancel(ctx), wanted)
	if err != nil {
		return nil, err
	}
	return k.awaitRunning(ctx, pod, wait)
}

func (k *cluster) awaitRunning(ctx context.Context, pod *corev1.Pod, wait startup) (*corev1.Pod, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	states, timeout, slow := k.follow(ctx, pod), time.After(wait.limit), time.Tick(patience)
	var told string
	for {
		select {
		case now, following := <-states:
			if !following {
				return pod, context.Cause(ctx)
			}
			if how := ending(now); how != "" {
				return pod, fmt.Errorf("the pod %s/%s did not start: it %s", k.namespace, pod.Name, how)
			}
			if pod = now; containerOf(pod).Running != nil {
				return pod, nil
			}
			if err := hopeless(pod); err != nil {
				return pod, fmt.Errorf("the pod %s/%s cannot start: %w", k.namespace, pod.Name, err)
			}
		case <-slow:
			if why := k.obstacle(ctx, pod); why != "" && why != told {
				told = why
				wait.notify(fmt.Sprintf("waiting up to %v for the pod %s: %s", wait.limit, pod.Name, why))
			}
		case <-timeout:
			return pod, fmt.Errorf("the pod %s/%s did not start within %v (the option start_timeout): %s",
				k.namespace, pod.Name, wait.limit, cmp.Or(k.obstacle(ctx, pod), told, "the cluster gives no reason"))
		}
	}
}

// hopeless names what no waiting would mend.
func hopeless(pod *corev1.Pod) error {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting := cmp.Or(c.State.Waiting, &corev1.ContainerStateWaiting{})
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
			// A node that starts many pods at once puts some of the pulls off.
			if !strings.Contains(waiting.Message, "QPS exceeded") {
				return fmt.Errorf("the image %q cannot be pulled (%s): check its name, and the pull secrets of the pod's service account", c.Image, waiting.Message)
			}
		case "CreateContainerConfigError":
			if strings.Contains(waiting.Message, "has runAsNonRoot and image") {
				return errImageUser
			}
			return errors.New(waiting.Message)
		}
	}
	return nil
}

// obstacle tells what a pod is waiting for. One that no node has room for is not
// hopeless: other pods end, and clusters grow.
func (k *cluster) obstacle(ctx context.Context, pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return "it cannot be scheduled: " + condition.Message
		}
	}
	var events corev1.EventList
	options := &metav1.ListOptions{FieldSelector: "involvedObject.uid=" + string(pod.UID)}
	if k.do(ctx, k.request("GET", "events").VersionedParams(options, k.params), &events) != nil {
		return ""
	}
	var latest corev1.Event
	for _, event := range events.Items {
		telling := event.Type == corev1.EventTypeWarning || event.Reason == "Pulling"
		if telling && event.Reason != "FailedScheduling" && !event.LastTimestamp.Before(&latest.LastTimestamp) {
			latest = event
		}
	}
	return latest.Message
}
