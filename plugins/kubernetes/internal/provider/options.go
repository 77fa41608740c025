package provider

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/docker/go-units"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sandcastle-go/sandcastle/internal/clocktime"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/plugins/kubernetes"
)

const (
	defaultDeadline     = 24 * time.Hour
	defaultStartTimeout = 5 * time.Minute
	longestDuration     = 365 * 24 * time.Hour
	mostCPUs            = 10_000
)

// settings are options that make sense, with absolute paths.
type settings struct {
	kubernetes.Options
	resources corev1.ResourceList
	// deadline is zero unless it was given.
	deadline, startTimeout time.Duration
}

func parse(c config) (settings, error) {
	s := settings{Options: c.Options, resources: corev1.ResourceList{}}
	s.Kubeconfig = files.Resolve(s.Kubeconfig, c.Repository, c.HostEnv["HOME"])
	s.PodTemplate = files.Resolve(s.PodTemplate, c.Repository, c.HostEnv["HOME"])
	if s.Kubeconfig != "" && c.Repository != "" && files.Reaches(c.Repository, s.Kubeconfig) {
		return s, fmt.Errorf("kubeconfig %q is inside the repository, where an agent could make it name a program for the host to run: move it out", s.Kubeconfig)
	}
	if s.Namespace != "" && len(validation.IsDNS1123Label(s.Namespace)) > 0 {
		return s, fmt.Errorf("namespace %q is no name: use up to 63 lower-case letters, digits and dashes", s.Namespace)
	}
	if s.UID != nil && (*s.UID < 1 || *s.UID > math.MaxInt32) {
		return s, fmt.Errorf("uid is %d: give a number from 1 to %d, since a pod has no root", *s.UID, math.MaxInt32)
	}
	if s.GID != nil && (*s.GID < 0 || *s.GID > math.MaxInt32) {
		return s, fmt.Errorf("gid is %d: give a number from 0 to %d", *s.GID, math.MaxInt32)
	}
	if s.CPUs != 0 {
		if s.CPUs < 0.001 || s.CPUs > mostCPUs {
			return s, fmt.Errorf("cpus is %v: give a number from 0.001 to %d", s.CPUs, mostCPUs)
		}
		s.resources[corev1.ResourceCPU] = *resource.NewMilliQuantity(int64(math.Round(s.CPUs*1000)), resource.DecimalSI)
	}
	err := errors.Join(
		s.parseSize("memory", s.Memory, corev1.ResourceMemory),
		s.parseSize("disk", s.Disk, corev1.ResourceEphemeralStorage),
		parseDuration("deadline", s.Deadline, &s.deadline),
		parseDuration("start_timeout", s.StartTimeout, &s.startTimeout))
	s.startTimeout = cmp.Or(s.startTimeout, defaultStartTimeout)
	return s, err
}

// parseSize reads sizes as the other providers do. To Kubernetes itself, "512m"
// is half a byte.
func (s settings) parseSize(option, text string, name corev1.ResourceName) error {
	if text == "" {
		return nil
	}
	size, err := units.RAMInBytes(strings.TrimSuffix(text, "i"))
	if err != nil || size < units.MiB || size > units.PiB {
		return fmt.Errorf("%s is %q: give a size from 1m to 1p, such as 512m, 4g or 4Gi", option, text)
	}
	s.resources[name] = *resource.NewQuantity(size, resource.BinarySI)
	return nil
}

func parseDuration(option, text string, into *time.Duration) error {
	if text == "" {
		return nil
	}
	if *into, _ = clocktime.ParseLength(text); *into < time.Second || *into > longestDuration {
		return fmt.Errorf("%s is %q: give a time from a second to a year, such as 90s, 10m or 8h", option, text)
	}
	return nil
}
