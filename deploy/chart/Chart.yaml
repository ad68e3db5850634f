apiVersion: v2
name: capt-webhook
description: Admission webhook for CAPT, the Cluster API provider that builds EKS clusters from Terraform
type: application
version: 0.3.0
appVersion: 0.3.0
# Required by the webhooks' matchConditions, which use CEL optional types.
kubeVersion: '>=1.29.0-0'
