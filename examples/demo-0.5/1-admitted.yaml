# Allowed: the webhook defaults workspaceTemplateRef.namespace, which CAPT requires.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: WorkspaceTemplate
metadata:
  name: eks-nodes
spec:
  template:
    spec:
      forProvider:
        source: Inline
        module: '# The Terraform for a node group goes here.'
---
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
      instanceType: t3.medium
      tags: { Team: platform }
