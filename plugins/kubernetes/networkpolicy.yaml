# Closes the network of each pod that Sandcastle makes for the modes public, allow and
# none. Such a pod reaches the outside only through the host's proxy, over the
# Kubernetes API. Apply it in the pods' namespace:
#
#   kubectl --namespace agents apply -f networkpolicy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sandcastle
spec:
  podSelector:
    matchLabels:
      sandcastle/network: none
  policyTypes: [Ingress, Egress]
