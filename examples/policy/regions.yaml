# yaml-language-server: $schema=../../deploy/policy.schema.json
# Restricts clusters to two EU regions, or to the region in a Namespace label. A ProviderConfig's region is not checked.
variables:
  - name: allowed
    expression: >-
      namespaceObject.metadata.?labels[?'example.com/region'].optMap(region, [region])
      .orValue(['eu-west-1', 'eu-central-1'])
  - name: region
    expression: object.spec.?region.or(object.spec.?controlPlaneConfig.?region)
  # The rendered module, followed by one assignment per entry of `vars`. Empty if the WorkspaceTemplate does not exist.
  - name: terraform
    expression: >-
      workspace == null ? '' : workspace.spec.forProvider.module + '\n' +
      workspace.spec.forProvider.?vars.orValue([]).map(entry, entry.key + ' = "' + entry.value + '"').join('\n')
validations:
  - name: regions
    kinds: [CAPTCluster, CAPTControlPlane]
    expression: '!variables.region.hasValue() || variables.region.value() in variables.allowed'
    messageExpression: "'the region must be ' + variables.allowed.join(' or ')"
  - name: regions-in-terraform
    kinds: [CAPTCluster, CAPTControlPlane, WorkspaceTemplateApply]
    expression: >-
      variables.terraform.findAll(r'\b[a-z]{2}(?:-gov)?-(?:north|south|east|west|central)[a-z]*-\d')
      .all(region, region in variables.allowed)
    messageExpression: "'the Terraform may name only ' + variables.allowed.join(' or ')"
