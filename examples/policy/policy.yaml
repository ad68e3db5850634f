# yaml-language-server: $schema=../../deploy/policy.schema.json
rules:
  unknown-instance-type: deny
  tag-characters: off
validations:
  - name: node-budget
    expression: object.spec.template.spec.?scaling.?maxSize.orValue(0) <= 30
    message: a node group may have at most 30 nodes
  - name: current-generation
    expression: "!object.spec.template.spec.?instanceType.orValue('').matches('^[a-z]+[1-2][.]')"
    message: prefer a newer instance family
    mode: warn
defaults:
  - spec:
      additionalTags: { ManagedBy: capt }
  - when: object.metadata.namespace.endsWith('-prod')
    spec:
      additionalTags: { Environment: production }
