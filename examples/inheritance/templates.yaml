# A complete parent CaptMachineTemplate, and two children that specify only the fields that they override.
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
  name: standard
spec:
  template:
    spec:
      workspaceTemplateRef:
        name: eks-nodes
      nodeType: ManagedNodeGroup
      instanceType: m5.large
      scaling: { minSize: 1, desiredSize: 2, maxSize: 4 }
      labels: { team: platform }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: CaptMachineTemplate
metadata:
  name: gpu
  annotations:
    capt-webhook/extends: standard
spec:
  template:
    spec:
      instanceType: g5.xlarge
      scaling: { maxSize: 8 }
      labels: { accelerator: a10g }
      taints:
        - { key: nvidia.com/gpu, effect: NoSchedule }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: CaptMachineTemplate
metadata:
  name: small
  annotations:
    capt-webhook/extends: standard
spec:
  template:
    spec:
      instanceType: t3.medium
