# Denied: the spec of an existing CaptMachineTemplate is immutable.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: CaptMachineTemplate
metadata:
  name: workers
spec:
  template:
    spec:
      workspaceTemplateRef:
        name: eks-nodes
      nodeGroupRef: { name: general, namespace: default }
      instanceType: m5.large
      tags: { Team: platform }
