package provider

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	goyaml "go.yaml.in/yaml/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const maxTemplate = 1 << 20

func readTemplate(path string) (text []byte, err error) {
	if path, err = filepath.EvalSymlinks(path); err == nil {
		text, err = files.ReadIn(filepath.Dir(path), filepath.Base(path), maxTemplate)
	}
	if err != nil {
		return nil, sdk.Failf(sdk.FailureInvalid, "pod_template must name a file with a Pod in it: %v", err)
	}
	return text, nil
}

// template is the user's pod, or else an empty one.
func (s settings) template() (*corev1.Pod, error) {
	if s.PodTemplate == "" {
		return &corev1.Pod{}, nil
	}
	text, err := readTemplate(s.PodTemplate)
	if err != nil {
		return nil, err
	}
	pod, err := parseTemplate(text)
	if err != nil {
		return nil, sdk.Failf(sdk.FailureInvalid, "the pod_template %q: %v", s.PodTemplate, err)
	}
	return pod, nil
}

func parseTemplate(text []byte) (*corev1.Pod, error) {
	var pod corev1.Pod
	err := yaml.UnmarshalStrict(text, &pod)
	switch {
	case pod.Kind != "" && pod.Kind != "Pod":
		return nil, fmt.Errorf("it is a %s, and must be a Pod", pod.Kind)
	case err != nil:
		return nil, err
	case continues(text):
		return nil, errors.New("it has several documents: keep the Pod, and apply the others yourself")
	}
	for _, c := range pod.Spec.Containers {
		if c.Name != containerName {
			return nil, fmt.Errorf("the container %q would keep the pod running: name it %q if it is the agent's, "+
				"or else move it to initContainers, with restartPolicy: Always", c.Name, containerName)
		}
	}
	return &pod, nil
}

// continues reports whether anything follows the first document, which alone is read.
func continues(text []byte) bool {
	decoder := goyaml.NewDecoder(bytes.NewReader(text))
	for first := true; ; first = false {
		var document goyaml.MapSlice
		if err := decoder.Decode(&document); err != nil || !first && len(document) > 0 {
			return !errors.Is(err, io.EOF)
		}
	}
}
