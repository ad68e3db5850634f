# CaptMachineTemplates as stored by `kubectl apply` with the 0.2.0 webhook and policy.yaml. Do not edit.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: CaptMachineTemplate
metadata:
  name: child
  namespace: release-0-2-0
  annotations:
    capt-webhook/defaulted-namespace: release-0-2-0
    capt-webhook/extends: parent
    capt-webhook/filled: '["/additionalTags/ManagedBy","/additionalTags/example.com~1role","/instanceType","/nodeType","/workspaceTemplateRef/name","/workspaceTemplateRef/namespace"]'
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"infrastructure.cluster.x-k8s.io/v1beta1","kind":"CaptMachineTemplate","metadata":{"annotations":{"capt-webhook/extends":"parent"},"name":"child","namespace":"release-0-2-0"},"spec":{"template":{"spec":{"labels":{"tier":"gold"}}}}}
spec:
  template:
    spec:
      additionalTags:
        ManagedBy: capt
        example.com/role: child
      instanceType: m5.large
      labels:
        tier: gold
      nodeType: ManagedNodeGroup
      workspaceTemplateRef:
        name: nodes
        namespace: release-0-2-0
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: CaptMachineTemplate
metadata:
  name: dangling
  namespace: release-0-2-0
  annotations:
    capt-webhook/allow-missing-reference: 'true'
    capt-webhook/defaulted-namespace: release-0-2-0
    capt-webhook/filled: '["/additionalTags/ManagedBy"]'
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"infrastructure.cluster.x-k8s.io/v1beta1","kind":"CaptMachineTemplate","metadata":{"annotations":{"capt-webhook/allow-missing-reference":"true"},"name":"dangling","namespace":"release-0-2-0"},"spec":{"template":{"spec":{"nodeType":"ManagedNodeGroup","workspaceTemplateRef":{"name":"missing"}}}}}
spec:
  template:
    spec:
      additionalTags:
        ManagedBy: capt
      nodeType: ManagedNodeGroup
      workspaceTemplateRef:
        name: missing
        namespace: release-0-2-0
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: CaptMachineTemplate
metadata:
  name: parent
  namespace: release-0-2-0
  annotations:
    capt-webhook/allow-delete: 'true'
    capt-webhook/defaulted-namespace: release-0-2-0
    capt-webhook/filled: '["/additionalTags/ManagedBy"]'
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"infrastructure.cluster.x-k8s.io/v1beta1","kind":"CaptMachineTemplate","metadata":{"annotations":{"capt-webhook/allow-delete":"true"},"name":"parent","namespace":"release-0-2-0"},"spec":{"template":{"spec":{"instanceType":"m5.large","nodeType":"ManagedNodeGroup","workspaceTemplateRef":{"name":"nodes"}}}}}
spec:
  template:
    spec:
      additionalTags:
        ManagedBy: capt
      instanceType: m5.large
      nodeType: ManagedNodeGroup
      workspaceTemplateRef:
        name: nodes
        namespace: release-0-2-0
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: CaptMachineTemplate
metadata:
  name: parent-v2
  namespace: release-0-2-0
  annotations:
    capt-webhook/allow-delete: 'true'
    capt-webhook/predecessor: parent
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"infrastructure.cluster.x-k8s.io/v1beta1","kind":"CaptMachineTemplate","metadata":{"annotations":{"capt-webhook/allow-delete":"true","capt-webhook/predecessor":"parent"},"name":"parent-v2","namespace":"release-0-2-0"},"spec":{"template":{"spec":{"additionalTags":{"ManagedBy":"capt"},"instanceType":"m6i.large","nodeType":"ManagedNodeGroup","workspaceTemplateRef":{"name":"nodes","namespace":"release-0-2-0"}}}}}
spec:
  template:
    spec:
      additionalTags:
        ManagedBy: capt
      instanceType: m6i.large
      nodeType: ManagedNodeGroup
      workspaceTemplateRef:
        name: nodes
        namespace: release-0-2-0
