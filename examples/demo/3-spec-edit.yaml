# Denied: the spec of an existing CaptMachineTemplate is immutable.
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
      instanceType: m5.large
      scaling: { minSize: 1, desiredSize: 2, maxSize: 4 }
