# yaml-language-server: $schema=../../deploy/policy.schema.json
# Restricts control planes to supported Kubernetes versions. Accepts the formats 1.33 and v1.33.2.
variables:
  - name: minor
    expression: int(object.spec.version.split('.')[1])
  # The rendered module, followed by one assignment per entry of `vars`. Empty if the WorkspaceTemplate does not exist.
  - name: terraform
    expression: >-
      workspace == null ? '' : workspace.spec.forProvider.module + '\n' +
      workspace.spec.forProvider.?vars.orValue([]).map(entry, entry.key + ' = "' + entry.value + '"').join('\n')
validations:
  - name: kubernetes-versions
    kinds: [CAPTControlPlane]
    expression: variables.minor >= 32 && variables.minor <= 34
    messageExpression: "'Kubernetes %s is not supported here; use 1.32 to 1.34'.format([object.spec.version])"
  - name: versions-in-terraform
    kinds: [CAPTControlPlane]
    expression: >-
      variables.terraform.findAll(r'version\s*=\s*"v?1\.[23]\d"').all(assignment, assignment.contains('1.%d'.format([variables.minor]))) &&
      (!variables.terraform.matches(r'resource "aws_eks_cluster"|/eks/aws') || variables.terraform.contains('1.%d'.format([variables.minor])))
    message: the WorkspaceTemplate chooses another version; have it use ${kubernetes_version}
