package provider

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"

	"github.com/sandcastle-go/sandcastle/internal/version"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// answerLimit is how long the cluster may take over one request.
	answerLimit = 30 * time.Second
	// retryPause is the time between two tries at what may soon work.
	retryPause = 250 * time.Millisecond
)

// The client logs each stream that closes, which would bury the cause of a crash.
func init() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) }

// cluster is a client for one namespace. It knows the core API alone: client-go's
// typed clients would link every other.
type cluster struct {
	place
	api    *rest.RESTClient
	params runtime.ParameterCodec
}

// open dials nothing yet.
func open(c config, made handle) (settings, *cluster, error) {
	s, err := parse(c)
	if err != nil {
		return s, nil, sdk.Failf(sdk.FailureInvalid, "%v", err)
	}
	p, err := s.locate(c.HostEnv, made)
	if err != nil {
		return s, nil, err
	}
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return s, nil, err
	}
	p.config.APIPath, p.config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	p.config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	p.config.UserAgent = "sandcastle/" + version.Sandcastle()
	p.config.QPS = -1 // The server says when to slow down.
	api, err := rest.RESTClientFor(p.config)
	if err != nil {
		return s, nil, sdk.Failf(sdk.FailureUnavailable, "cannot use the cluster at %s: %v", p.config.Host, err)
	}
	return s, &cluster{place: p, api: api, params: runtime.NewParameterCodec(scheme)}, nil
}

func (k *cluster) request(verb, resource string) *rest.Request {
	return k.api.Verb(verb).Namespace(k.namespace).Resource(resource)
}

func (k *cluster) do(ctx context.Context, request *rest.Request, into runtime.Object) error {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	return request.Do(ctx).Into(into)
}

// get returns nil if there is no such pod.
func (k *cluster) get(ctx context.Context, name string) (*corev1.Pod, error) {
	var pod corev1.Pod
	err := k.do(ctx, k.request("GET", "pods").Name(name), &pod)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, k.failure(err)
	}
	return &pod, nil
}

func (k *cluster) submit(ctx context.Context, pod *corev1.Pod, dryRun ...string) (*corev1.Pod, error) {
	var made corev1.Pod
	// Pods that are made at once can clash over the count in a quota.
	err := retry.RetryOnConflict(wait.Backoff{Steps: 10, Duration: retryPause, Jitter: 1}, func() error {
		return k.do(ctx, k.request("POST", "pods").VersionedParams(&metav1.CreateOptions{DryRun: dryRun}, k.params).Body(pod), &made)
	})
	switch {
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return nil, sdk.Failf(sdk.FailureInvalid, "the cluster refuses the pod: %v; correct the options or the pod_template", err)
	case apierrors.IsNotFound(err):
		return nil, sdk.Failf(sdk.FailureUnavailable, "the cluster refuses the pod: %v; create that, or set the option namespace", err)
	case err != nil:
		return nil, k.failure(err)
	}
	return &made, nil
}

// failure gives an error of the API's its class and its cure.
func (k *cluster) failure(err error) error {
	var answer apierrors.APIStatus
	switch text := err.Error(); {
	case apierrors.IsUnauthorized(err), strings.Contains(text, "getting credentials"):
		return sdk.Failf(sdk.FailureLogin, "cannot log in to the cluster at %s (%v): log in again, until `kubectl get pods` works", k.config.Host, err)
	case denied(err):
		return sdk.Failf(sdk.FailureUnavailable, "%v: have the role in Sandcastle's plugins/kubernetes/rbac.yaml granted there, or set the option namespace", err)
	case apierrors.IsForbidden(err) && strings.Contains(text, "quota"):
		return sdk.Failf(sdk.FailureUnavailable, "%v: set cpus and memory to fit the quota of the namespace %s, or let other pods end", err, k.namespace)
	case errors.As(err, &answer):
		return sdk.Failf(sdk.FailureUnavailable, "the cluster at %s refuses: %v", k.config.Host, err)
	}
	return sdk.Failf(sdk.FailureUnavailable, "no cluster answers at %s (%v): check your network, and the options kubeconfig and context", k.config.Host, err)
}

// denied goes by the words, which are all that is left of a refused stream.
func denied(err error) bool { return strings.Contains(err.Error(), "is forbidden: User ") }

// pause reports whether ctx has lasted.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
