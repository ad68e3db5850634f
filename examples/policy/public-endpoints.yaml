# yaml-language-server: $schema=../../deploy/policy.schema.json
# Denies public control plane endpoints, including when the WorkspaceTemplate ignores `endpointAccess`.
variables:
  # The rendered module, followed by one assignment per entry of `vars`. Empty if the WorkspaceTemplate does not exist.
  - name: terraform
    expression: >-
      workspace == null ? '' : workspace.spec.forProvider.module + '\n' +
      workspace.spec.forProvider.?vars.orValue([]).map(entry, entry.key + ' = "' + entry.value + '"').join('\n')
  - name: settings
    expression: >-
      variables.terraform.findAll(r'endpoint_public_access\s*=\s*[^\s,}]+').map(assignment, assignment.split('=')[1].trim())
validations:
  - name: public-endpoints
    kinds: [CAPTControlPlane]
    expression: >-
      object.spec.?controlPlaneConfig.?endpointAccess
      .optMap(access, !access.?public.orValue(false)).orValue(false)
    message: set controlPlaneConfig.endpointAccess, with public false
  # The endpoint of an aws_eks_cluster is public by default.
  - name: public-terraform
    kinds: [CAPTControlPlane, WorkspaceTemplateApply]
    expression: >-
      (size(variables.settings) > 0 || !variables.terraform.contains('resource "aws_eks_cluster"')) &&
      variables.settings.all(value, value in ['false', '"false"'] ||
      value.startsWith('var.') && variables.terraform.contains('\n' + value.substring(4) + ' = "false"'))
    message: the WorkspaceTemplate makes the endpoint public; have it pass ${endpoint_public_access} to endpoint_public_access
