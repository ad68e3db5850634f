# CAPT 0.3 requires the Cluster, CAPTCluster and CAPTControlPlane to have the same name.
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: { name: shop, namespace: default }
spec:
  infrastructureRef: { apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: CAPTCluster, name: shop }
  controlPlaneRef: { apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: CAPTControlPlane, name: shop }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: CAPTCluster
metadata: { name: shop, namespace: default }
spec:
  region: eu-west-1
  vpcTemplateRef: { name: vpc }
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: CAPTControlPlane
metadata: { name: shop, namespace: default }
spec:
  version: '1.32'
  workspaceTemplateRef: { name: eks }
  controlPlaneConfig:
    region: eu-west-1
    endpointAccess: { public: false, private: true }
