import { createFluxFiles } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('emptied-variable', {
  valid: [
    { name: 'a variable that postBuild defines', files: createFluxFiles('locals { a = "${region}" }') },
    {
      name: 'a variable with a default',
      files: createFluxFiles('locals { a = "${cluster_name:=shop}" }'),
    },
    {
      name: 'a WorkspaceTemplate with substitution disabled',
      files: createFluxFiles('locals { a = "${cluster_name}" }', {
        annotations: { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' },
      }),
    },
  ],
  invalid: [
    {
      name: 'a CAPT template variable that postBuild does not define',
      files: createFluxFiles('locals { a = "${cluster_name}" }'),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.forProvider.module',
          message:
            "Flux's postBuild will replace ${cluster_name} with an empty string before CAPT substitutes the variable",
          remediation:
            'escape it as $${cluster_name}, or annotate the object with kustomize.toolkit.fluxcd.io/substitute: disabled',
        },
      ],
    },
  ],
});
