// Package provider makes sandboxes from Kubernetes pods.
//
// A sandbox is one pod. Its first process does nothing but end when its lease has
// run out. A connected plugin renews that lease, and runs commands through a guest
// that it starts over an exec stream.
package provider

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandcastle-go/sandcastle/plugins/kubernetes"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

type config = sdk.Config[kubernetes.Options]

// Kubernetes is the provider. It refuses a closed network in a cluster that does not enforce one.
var Kubernetes = sdk.SandboxProvider[kubernetes.Options]{
	Name:         "kubernetes",
	Summary:      "a pod in a Kubernetes cluster",
	HostEnv:      slices.Concat(clusterEnv, credentialEnv),
	Isolation:    sdk.Isolated,
	Terminal:     true,
	NetworkModes: []sdk.NetworkMode{sdk.NetworkOpen, sdk.NetworkNone},
	Tunnels:      true,
	Validate:     powers,
	Check:        check,
	Explain:      explain,
	Create:       create,
	Destroy:      destroy,
	Attach:       attach,
	Extend:       extend,
	List:         list,
}

// check has the cluster judge the pod without making it.
func check(ctx context.Context, c config) error {
	s, k, err := open(c, handle{})
	if err != nil {
		return err
	}
	pod, err := s.pod(sdk.CreateRequest{ID: "check"})
	if err != nil {
		return err
	}
	pod.Name, pod.GenerateName = "", namePrefix
	_, err = k.submit(ctx, pod, metav1.DryRunAll)
	return err
}

func explain(_ context.Context, c config) ([]string, error) {
	_, k, err := open(c, handle{})
	if err != nil {
		return nil, err
	}
	facts := []string{"cluster: " + k.config.Host, "namespace: " + k.namespace}
	if k.context != "" {
		facts = append(facts, "context: "+k.context)
	}
	return facts, nil
}
