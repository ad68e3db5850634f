# Allowed: the webhook defaults workspaceTemplateRef.namespace, which CAPT requires.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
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
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: CaptMachineTemplate
metadata:
  name: workers
spec:
  template:
    spec:
      workspaceTemplateRef:
        name: eks-nodes
      nodeType: ManagedNodeGroup
      instanceType: t3.medium
      scaling: { minSize: 1, desiredSize: 2, maxSize: 4 }
