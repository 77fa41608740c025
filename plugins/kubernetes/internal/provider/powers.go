package provider

import (
	"crypto/sha256"
	"fmt"
)

// powers names what the options would do with the user's rights in a cluster.
func powers(c config) ([]string, error) {
	s, err := parse(c)
	if err != nil {
		return nil, err
	}
	var all []string
	add := func(format, value string) {
		if value != "" {
			all = append(all, fmt.Sprintf(format, value))
		}
	}
	add("log in by the kubeconfig %q, and run the programs that it names", s.Kubeconfig)
	add("use the cluster of the context %q", s.Context)
	add("use the namespace %q", s.Namespace)
	add("run the image %q inside your cluster", s.Image)
	add("run as the service account %q", s.ServiceAccount)
	add("use the runtime class %q", s.RuntimeClass)
	if s.deadline > defaultDeadline {
		add("let a pod last for %s", s.Deadline)
	}
	if s.PodTemplate != "" {
		text, err := readTemplate(s.PodTemplate)
		if err != nil {
			return nil, err
		}
		// With the digest, a file that has changed is asked about again.
		all = append(all, fmt.Sprintf("give the pod all that %q asks for (sha256 %.16x)", s.PodTemplate, sha256.Sum256(text)))
	}
	return all, nil
}
