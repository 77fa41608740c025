# All that Sandcastle needs of a cluster. Apply it in a namespace that holds nothing else:
#
#   kubectl --namespace agents apply -f rbac.yaml
#
# To let people in, add their users or groups to the subjects at the end.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sandcastle
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete]
  # A WebSocket opens with GET, and SPDY with POST.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  # Only events tell why a volume or a runtime keeps a pod from starting.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  # To know whether networkpolicy.yaml closes a pod, and no other policy opens it.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sandcastle
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sandcastle
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: sandcastle
subjects:
  - kind: ServiceAccount
    name: sandcastle
