package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandcastle-go/sandcastle/plugins/internal/deadline"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	handleVersion = 1
	removeLimit   = 2 * time.Minute
)

// pageSize is how many pods are listed at a time.
var pageSize int64 = 200

// handle says where a pod was made, and tells it from a later one of its name.
type handle struct {
	Version   int       `json:"version"`
	Server    string    `json:"server"`
	Context   string    `json:"context,omitempty"`
	Namespace string    `json:"namespace"`
	UID       types.UID `json:"uid"`
}

func (k *cluster) handle(pod *corev1.Pod) []byte {
	text, _ := json.Marshal(handle{handleVersion, k.config.Host, k.context, k.namespace, pod.UID}) // It is all text.
	return text
}

// stored is a sandbox that Create was asked for. Its pod is nil if there is none.
type stored struct {
	*cluster
	settings settings
	pod      *corev1.Pod
}

func find(ctx context.Context, c config, ref sdk.SandboxRef) (found stored, err error) {
	var made handle
	if len(ref.Handle) > 0 && (json.Unmarshal(ref.Handle, &made) != nil || made.Version != handleVersion) {
		return found, sdk.Failf(sdk.FailureInvalid, "the handle of the sandbox %s is damaged, or from a later version of Sandcastle", ref.ID)
	}
	if found.settings, found.cluster, err = open(c, made); err != nil {
		return found, err
	}
	pod, err := found.get(ctx, namePrefix+ref.ID)
	switch {
	case err != nil:
		return found, err
	case pod != nil && pod.Labels[idLabel] == ref.ID && (made.UID == "" || made.UID == pod.UID):
		found.pod = pod
	case made.Server != "" && made.Server != found.config.Host:
		return found, sdk.Failf(sdk.FailureUnavailable, "the sandbox %s was made in the cluster at %s, not the one at %s: set KUBECONFIG or the option context to reach it",
			ref.ID, made.Server, found.config.Host)
	}
	return found, nil
}

func findLive(ctx context.Context, c config, ref sdk.SandboxRef) (stored, error) {
	found, err := find(ctx, c, ref)
	if err != nil {
		return found, err
	}
	return found, found.gone(namePrefix+ref.ID, found.pod)
}

func attach(ctx context.Context, c config, request sdk.AttachRequest) (sdk.Sandbox, error) {
	found, err := findLive(ctx, c, request.SandboxRef)
	if err == nil && found.pod.Status.Phase == corev1.PodPending {
		found.pod, err = found.awaitRunning(ctx, found.pod, startup{found.settings.startTimeout, request.Notify})
	}
	if err != nil {
		return nil, err
	}
	box, err := found.connect(ctx, found.pod)
	if err != nil {
		return nil, err
	}
	return box, nil
}

func extend(ctx context.Context, c config, ref sdk.SandboxRef, lifetime time.Duration) (end time.Time, err error) {
	found, err := findLive(ctx, c, ref)
	if err != nil {
		return end, err
	}
	alive, stop := found.whileAlive(found.pod)
	defer stop()
	err = persist(ctx, alive, func(ctx context.Context) (err error) {
		end, err = found.lease(ctx, found.pod, lifetime)
		return err
	})
	return end, err
}

func destroy(ctx context.Context, c config, ref sdk.SandboxRef) error {
	found, err := find(ctx, c, ref)
	if err != nil || found.pod == nil {
		return err
	}
	return found.remove(ctx, found.pod)
}

// remove returns when the node has confirmed that the pod's processes have ended.
func (k *cluster) remove(ctx context.Context, pod *corev1.Pod) error {
	ctx, cancel := deadline.Ahead(ctx, removeLimit, errors.New("its node may be down"))
	defer cancel()
	err := k.do(ctx, k.request("DELETE", "pods").Name(pod.Name).Body(metav1.NewPreconditionDeleteOptions(string(pod.UID))), &corev1.Pod{})
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	if err != nil {
		return k.failure(err)
	}
	for now := range k.follow(ctx, pod) {
		if now == nil {
			return nil
		}
	}
	return fmt.Errorf("the pod %s/%s was deleted, but is still there: %w", k.namespace, pod.Name, context.Cause(ctx))
}

func list(ctx context.Context, c config) ([]sdk.Listing, error) {
	_, k, err := open(c, handle{})
	if err != nil {
		return nil, err
	}
	var all []sdk.Listing
	options := &metav1.ListOptions{LabelSelector: idLabel, Limit: pageSize}
	for {
		var page corev1.PodList
		if err := k.do(ctx, k.request("GET", "pods").VersionedParams(options, k.params), &page); err != nil {
			return nil, k.failure(err)
		}
		for _, pod := range page.Items {
			state := string(pod.Status.Phase)
			if pod.DeletionTimestamp != nil {
				state = "Terminating"
			}
			all = append(all, sdk.Listing{ID: pod.Labels[idLabel], Handle: k.handle(&pod), State: state, CreatedAt: pod.CreationTimestamp.Time})
		}
		if options.Continue = page.Continue; page.Continue == "" {
			return all, nil
		}
	}
}
