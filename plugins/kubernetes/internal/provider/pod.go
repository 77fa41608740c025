package provider

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	namePrefix    = "sandcastle-"
	containerName = "sandbox"

	managerLabel, manager = "app.kubernetes.io/managed-by", "sandcastle"
	idLabel               = "sandcastle/id"
	lifetimeAnnotation    = "sandcastle/lifetime"

	// volume is root's, so all that the agent must own is made inside it.
	volume    = "/sandcastle"
	workspace = volume + "/workspace"

	fallbackUser = 1000
	graceSeconds = 2
)

// pod lays the options over the template, and fills in what that leaves open.
func (s settings) pod(request sdk.CreateRequest) (*corev1.Pod, error) {
	template, err := s.template()
	if err != nil {
		return nil, err
	}
	lifetime := max(cmp.Or(request.Lifetime, defaultLifetime), shortestLifetime)
	pod := &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Name:        namePrefix + request.ID,
		Labels:      overlay(template.Labels, map[string]string{managerLabel: manager, idLabel: request.ID}),
		Annotations: overlay(template.Annotations, map[string]string{lifetimeAnnotation: lifetime.String()}),
	}}

	if request.NetworkMode == sdk.NetworkNone {
		pod.Labels[networkLabel] = closedNetwork
	}

	spec := &pod.Spec
	spec.RestartPolicy = corev1.RestartPolicyNever
	spec.ActiveDeadlineSeconds = cmp.Or(given(seconds(s.deadline)), spec.ActiveDeadlineSeconds,
		new(seconds(defaultDeadline)+seconds(request.Lifetime)))
	spec.TerminationGracePeriodSeconds = cmp.Or(spec.TerminationGracePeriodSeconds, new(int64(graceSeconds)))
	spec.RuntimeClassName = cmp.Or(given(s.RuntimeClass), spec.RuntimeClassName)
	spec.ServiceAccountName = cmp.Or(s.ServiceAccount, spec.ServiceAccountName)
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: manager, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	if len(spec.Containers) == 0 {
		spec.Containers = []corev1.Container{{Name: containerName}}
	}

	c := &spec.Containers[0]
	if c.Image = cmp.Or(request.Image, s.Image, c.Image); c.Image == "" {
		return nil, sdk.Failf(sdk.FailureUnavailable, "no image is chosen: set the option image to one that the cluster can pull, with sh, git, tar, gzip and your agent in it")
	}
	c.Command, c.Args = shell(keeperScript), nil
	c.Lifecycle = cmp.Or(c.Lifecycle, &corev1.Lifecycle{})
	c.Lifecycle.PreStop = cmp.Or(c.Lifecycle.PreStop, &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: shell(stopScript)}})
	c.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: manager, MountPath: volume})
	c.Resources.Requests, c.Resources.Limits = overlay(c.Resources.Requests, s.resources), overlay(c.Resources.Limits, s.resources)
	restrict(spec)
	if s.UID != nil {
		c.SecurityContext.RunAsUser = new(int64(*s.UID))
	}
	if s.GID != nil {
		c.SecurityContext.RunAsGroup = new(int64(*s.GID))
	}
	return pod, nil
}

// restrict meets the Restricted Pod Security Standard, and keeps the cluster's
// API out of reach, wherever the template does not say otherwise.
func restrict(spec *corev1.PodSpec) {
	spec.AutomountServiceAccountToken = cmp.Or(spec.AutomountServiceAccountToken, new(false))
	spec.EnableServiceLinks = cmp.Or(spec.EnableServiceLinks, new(false))
	spec.SecurityContext = cmp.Or(spec.SecurityContext, &corev1.PodSecurityContext{})
	all := spec.SecurityContext
	all.RunAsNonRoot = cmp.Or(all.RunAsNonRoot, new(true))
	all.SeccompProfile = cmp.Or(all.SeccompProfile, &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault})
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			own := cmp.Or(containers[i].SecurityContext, &corev1.SecurityContext{})
			own.AllowPrivilegeEscalation = cmp.Or(own.AllowPrivilegeEscalation, own.Privileged, new(false))
			own.Capabilities = cmp.Or(own.Capabilities, &corev1.Capabilities{})
			if own.Capabilities.Drop == nil {
				own.Capabilities.Drop = []corev1.Capability{"ALL"}
			}
			containers[i].SecurityContext = own
		}
	}
}

func overlay[V any, K comparable, M ~map[K]V](base, top M) M {
	both := M{}
	maps.Copy(both, base)
	maps.Copy(both, top)
	return both
}

// given is nil for an option that was left out.
func given[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func shell(script string, args ...string) []string {
	return append([]string{"sh", "-c", script, "sandcastle"}, args...)
}
