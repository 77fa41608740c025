package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// networkLabel is what the shipped NetworkPolicy selects.
const networkLabel, closedNetwork = "sandcastle/network", "none"

// policy is as much of a NetworkPolicy as says whether it closes a pod.
type policy struct {
	Metadata struct{ Name string }
	Spec     struct {
		PodSelector metav1.LabelSelector
		PolicyTypes []string
		Egress      []json.RawMessage
	}
}

// checkPolicies fails unless the namespace's policies let a pod with these labels reach nothing.
func (k *cluster) checkPolicies(ctx context.Context, podLabels labels.Set) error {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	answer := k.api.Get().AbsPath("/apis/networking.k8s.io/v1/namespaces", k.namespace, "networkpolicies").Do(ctx)
	if err := answer.Error(); err != nil {
		return k.failure(err)
	}
	text, _ := answer.Raw()
	var list struct{ Items []policy }
	if err := json.Unmarshal(text, &list); err != nil {
		return fmt.Errorf("reading the NetworkPolicies of the namespace %s: %w", k.namespace, err)
	}
	closed := false
	for _, p := range list.Items {
		selector, err := metav1.LabelSelectorAsSelector(&p.Spec.PodSelector)
		if err == nil && !selector.Matches(podLabels) || !slices.Contains(p.Spec.PolicyTypes, "Egress") {
			continue
		}
		// Policies add up: what one allows, no other can forbid.
		if len(p.Spec.Egress) > 0 {
			return unenforced(fmt.Sprintf("the NetworkPolicy %s/%s lets the pod out; keep it from pods with the label %s=%s", k.namespace, p.Metadata.Name, networkLabel, closedNetwork))
		}
		closed = true
	}
	if !closed {
		return unenforced("no NetworkPolicy closes the pod; apply networkpolicy.yaml, from `sandcastle init` or Sandcastle's plugins/kubernetes, in the namespace " + k.namespace)
	}
	return nil
}

func unenforced(why string) error {
	return sdk.Failf(sdk.FailureUnavailable, "the cluster would not enforce the network mode: %s, or pass --network-mode open", why)
}
