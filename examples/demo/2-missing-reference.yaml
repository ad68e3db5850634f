# Denied: workspaceTemplateRef.name has a typo.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: CaptMachineTemplate
metadata:
  name: batch
spec:
  template:
    spec:
      workspaceTemplateRef:
        name: eks-ndoes
      nodeType: ManagedNodeGroup
      instanceType: t3.medium
      scaling: { minSize: 1, desiredSize: 2, maxSize: 4 }
