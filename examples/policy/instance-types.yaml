# yaml-language-server: $schema=../../deploy/policy.schema.json
# Allows only existing instance types of the t3 and t3a families, on every kind that can specify an instance type.
rules:
  unknown-instance-type: deny
variables:
  - name: node
    expression: "object.kind == 'CaptMachine' ? object.spec : object.spec.template.spec"
  # The rendered module, followed by one assignment per entry of `vars`. Empty if the WorkspaceTemplate does not exist.
  - name: terraform
    expression: >-
      workspace == null ? '' : workspace.spec.forProvider.module + '\n' +
      workspace.spec.forProvider.?vars.orValue([]).map(entry, entry.key + ' = "' + entry.value + '"').join('\n')
validations:
  - name: instance-types
    kinds: [CaptMachineTemplate, CaptMachine, CaptMachineSet, CaptMachineDeployment]
    expression: variables.node.?instanceType.optMap(name, name.split('.')[0] in ['t3', 't3a']).orValue(true)
    messageExpression: variables.node.instanceType + ' is not allowed; use the t3 or t3a family'
  - name: instance-types-in-terraform
    kinds: [CaptMachine, CaptMachineSet, CaptMachineDeployment, CAPTControlPlane, WorkspaceTemplateApply]
    expression: >-
      variables.terraform.findAll(r'"[a-z]+\d[a-z0-9-]*\.(?:nano|micro|small|medium|\d*x?large|metal[\w-]*)"')
      .all(quoted, quoted.matches(r'^"t3a?\.'))
    message: the Terraform names an instance type outside the t3 and t3a families
