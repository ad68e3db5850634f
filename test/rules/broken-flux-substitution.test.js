import { createFluxFiles } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('broken-flux-substitution', {
  valid: [
    { name: 'an escaped Terraform interpolation', files: createFluxFiles('locals { a = "$${local.b}" }') },
    {
      name: 'a WorkspaceTemplate with substitution disabled',
      files: createFluxFiles('locals { a = "${local.b}" }', {
        annotations: { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' },
      }),
    },
  ],
  invalid: [
    {
      name: 'an unescaped Terraform interpolation',
      files: createFluxFiles('locals { a = "${local.b}" }'),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.forProvider.module',
          message:
            "Flux's postBuild substitution fails on this value, so Flux applies no object of this Kustomization",
          remediation:
            'escape each ${ that is not a Flux variable as $${, and quote any value that is not a plain YAML scalar, or annotate the object with kustomize.toolkit.fluxcd.io/substitute: disabled',
        },
      ],
    },
  ],
});
