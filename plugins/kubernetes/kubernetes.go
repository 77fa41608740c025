// Package kubernetes chooses the sandbox provider that runs each agent in a pod.
// The provider itself is the program sandcastle-plugin-kubernetes, so importing
// this package links no Kubernetes client.
package kubernetes

import "github.com/sandcastle-go/sandcastle/plugins/sdk"

// Options choose the cluster and set the pod up. Only an image is required.
type Options struct {
	// Kubeconfig is a file outside the repository. The default is $KUBECONFIG, then
	// ~/.kube/config, then the service account of the pod that the host runs in.
	Kubeconfig string `json:"kubeconfig,omitempty" jsonschema:"a kubeconfig file, by default the one that kubectl would use"`
	Context    string `json:"context,omitempty" jsonschema:"one of the kubeconfig's contexts, by default the current one"`
	Namespace  string `json:"namespace,omitempty" jsonschema:"the pod's namespace, by default the context's"`

	// Image needs sh, git, tar and gzip. It may come from PodTemplate instead.
	Image string `json:"image,omitempty" jsonschema:"an image that the cluster can pull"`
	// UID and GID default to the image's user, or 1000 if that is root or a name.
	// The agent is never root.
	UID *int `json:"uid,omitempty" jsonschema:"the agent's user id, by default the image's"`
	GID *int `json:"gid,omitempty" jsonschema:"the agent's group id, by default the image's"`
	// Env is set for each command, and is never part of the pod's spec.
	Env map[string]string `json:"env,omitempty" jsonschema:"variables for every command"`

	// CPUs, Memory and Disk are each both the pod's request and its limit. A size
	// is written like "512m", "4g" or "4Gi".
	CPUs   float64 `json:"cpus,omitempty" jsonschema:"how many processors it gets, such as 1.5"`
	Memory string  `json:"memory,omitempty" jsonschema:"how much memory it gets, such as 4g"`
	Disk   string  `json:"disk,omitempty" jsonschema:"how much of the node's disk it gets, such as 20g"`

	RuntimeClass string `json:"runtime_class,omitempty" jsonschema:"one of the cluster's runtime classes, such as gvisor"`
	// ServiceAccount gives the pod its pull secrets and its identity, but not its token.
	ServiceAccount string `json:"service_account,omitempty" jsonschema:"the pod's service account"`
	// PodTemplate is a file with a Pod, in YAML or JSON, that the other options are
	// laid over. It is absolute, starts with ~, or is relative to the repository.
	PodTemplate string `json:"pod_template,omitempty" jsonschema:"a YAML file with a Pod to start from"`

	// Deadline, such as "8h", ends the pod whatever it is doing. The default is a
	// day more than the sandbox's lifetime.
	Deadline string `json:"deadline,omitempty" jsonschema:"how long the pod may exist at most, such as 8h"`
	// StartTimeout bounds the wait for a node and for the image. The default is "5m".
	StartTimeout string `json:"start_timeout,omitempty" jsonschema:"how long the pod may take to start, such as 10m"`
}

// New chooses the kubernetes provider with these options.
func New(options Options) sdk.SandboxSpec {
	return sdk.SandboxSpec{Name: "kubernetes", Options: sdk.OptionsOf(options)}
}
