# WorkspaceTemplates for a small EKS cluster. The Terraform is a starting point and has not been run against AWS.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: WorkspaceTemplate
metadata: { name: vpc, namespace: default }
spec:
  template:
    spec:
      writeConnectionSecretToRef: { name: '${WORKSPACE_NAME}-outputs', namespace: default }
      forProvider:
        source: Inline
        vars: [{ key: name, value: '${vpc_name}' }]
        module: |
          variable "name" {}
          data "aws_availability_zones" "all" {}
          module "vpc" {
            source             = "terraform-aws-modules/vpc/aws"
            version            = "~> 5.0"
            name               = var.name
            cidr               = "10.0.0.0/16"
            azs                = slice(data.aws_availability_zones.all.names, 0, 2)
            private_subnets    = ["10.0.0.0/20", "10.0.16.0/20"]
            public_subnets     = ["10.0.32.0/24", "10.0.33.0/24"]
            enable_nat_gateway = true
          }
          output "vpc_id" { value = module.vpc.vpc_id }
          output "tfvars" {
            value = jsonencode({ vpc_id = module.vpc.vpc_id, subnet_ids = module.vpc.private_subnets })
          }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: WorkspaceTemplate
metadata: { name: eks, namespace: default }
spec:
  template:
    spec:
      forProvider:
        source: Inline
        vars:
          - { key: name, value: '${cluster_name}' }
          - { key: release, value: '${kubernetes_version}' }
          - { key: is_public, value: '${endpoint_public_access}' }
          - { key: is_private, value: '${endpoint_private_access}' }
        varFiles:
          - source: SecretKey
            format: JSON
            secretKeyRef: { name: '${cluster_name}-vpc-outputs', namespace: default, key: tfvars }
        module: |
          variable "name" {}
          variable "release" {}
          variable "is_public" { type = bool }
          variable "is_private" { type = bool }
          variable "vpc_id" {}
          variable "subnet_ids" { type = list(string) }
          module "eks" {
            source                          = "terraform-aws-modules/eks/aws"
            version                         = "~> 20.0"
            cluster_name                    = var.name
            cluster_version                 = var.release
            cluster_endpoint_public_access  = var.is_public
            cluster_endpoint_private_access = var.is_private
            vpc_id                          = var.vpc_id
            subnet_ids                      = var.subnet_ids
          }
          output "cluster_endpoint" { value = module.eks.cluster_endpoint }
          output "cluster_certificate_authority_data" {
            value     = module.eks.cluster_certificate_authority_data
            sensitive = true
          }
---
# CAPT looks up the next three WorkspaceTemplates by hard-coded name.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: WorkspaceTemplate
metadata: { name: eks-kubeconfig-template, namespace: default }
spec:
  template:
    spec:
      forProvider:
        source: Inline
        module: |
          data "aws_eks_cluster" "main" { name = "${cluster_name}" }
          locals {
            server = {
              server                     = data.aws_eks_cluster.main.endpoint
              certificate-authority-data = data.aws_eks_cluster.main.certificate_authority[0].data
            }
            login = {
              apiVersion = "client.authentication.k8s.io/v1beta1"
              command    = "aws"
              args       = ["eks", "get-token", "--region", "${region}", "--cluster-name", "${cluster_name}"]
            }
          }
          output "kubeconfig" {
            sensitive = true
            value = yamlencode({
              current-context = "eks"
              clusters        = [{ name = "eks", cluster = local.server }]
              users           = [{ name = "eks", user = { exec = local.login } }]
              contexts        = [{ name = "eks", context = { cluster = "eks", user = "eks" } }]
            })
          }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: WorkspaceTemplate
metadata: { name: spot-role-check, namespace: default }
spec:
  template:
    spec:
      forProvider:
        source: Inline
        module: |
          data "aws_iam_roles" "spot" { name_regex = "^AWSServiceRoleForEC2Spot$" }
          output "role_exists" { value = length(data.aws_iam_roles.spot.names) > 0 }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: WorkspaceTemplate
metadata: { name: spot-role-create, namespace: default }
spec:
  template:
    spec:
      # The role is shared by the whole AWS account, so it must outlive the cluster that created it.
      deletionPolicy: Orphan
      forProvider:
        source: Inline
        module: |
          resource "aws_iam_service_linked_role" "spot" { aws_service_name = "spot.amazonaws.com" }
          output "role_arn" { value = aws_iam_service_linked_role.spot.arn }
