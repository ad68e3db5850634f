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
      nodeGroupRef: { name: general, namespace: default }
      instanceType: t3.medium
      tags: { Team: platform }
