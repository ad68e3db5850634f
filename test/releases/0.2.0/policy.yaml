# Uses every key of the 0.2.0 policy file.
rules:
  unknown-instance-type: deny
  tag-characters: off
variables:
  - name: maxSize
    expression: object.spec.template.spec.?scaling.?maxSize.orValue(0)
validations:
  - name: node-budget
    kinds: [CaptMachineTemplate]
    expression: variables.maxSize <= 30
    message: the node group is too large
    messageExpression: "'a node group may have at most 30 nodes, not ' + string(variables.maxSize)"
    mode: deny
defaults:
  - spec:
      additionalTags: { ManagedBy: capt }
  - when: has(object.spec.template.spec.labels) && 'tier' in object.spec.template.spec.labels
    spec:
      additionalTags: { example.com/role: child }
