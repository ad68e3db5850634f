import {
  createExampleApply,
  createExampleProviderConfig,
  createExampleWorkspaceTemplate,
  createRef,
} from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const createConfiguredTemplate = (name) =>
  createExampleWorkspaceTemplate('bucket', {}, {}, { providerConfigRef: { name } });
const createBucketApply = (account) =>
  createExampleApply('logs', { templateRef: createRef('bucket'), variables: { account } });

ruleTester.run('missing-provider-config', {
  valid: [
    {
      name: 'no providerConfigRef when the ProviderConfig default exists',
      object: createExampleWorkspaceTemplate('bucket'),
    },
    {
      name: 'a WorkspaceTemplate with a template variable in the name',
      object: createConfiguredTemplate('${account}'),
    },
    {
      name: 'a variable that names an existing ProviderConfig',
      objects: [createConfiguredTemplate('${account}'), createExampleProviderConfig('prod')],
      object: createBucketApply('prod'),
    },
    {
      name: 'manifests without any ProviderConfig',
      files: { 'bucket.yaml': [createConfiguredTemplate('prod')] },
    },
  ],
  invalid: [
    {
      name: 'a misspelled name',
      objects: [createExampleProviderConfig('prod')],
      object: createConfiguredTemplate('prdo'),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.providerConfigRef.name',
          message: 'ProviderConfig "prdo" not found, so Terraform will never run',
          remediation: 'did you mean "prod"?',
        },
      ],
    },
    {
      name: 'a misspelled name from a requester who may not list ProviderConfigs',
      objects: [createExampleProviderConfig('prod')],
      object: createConfiguredTemplate('prdo'),
      isAuthorized: false,
      undisclosedText: 'prod',
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.providerConfigRef.name',
          message: 'ProviderConfig "prdo" not found, so Terraform will never run',
          remediation: 'create it, or correct the name',
        },
      ],
    },
    {
      name: 'a variable that names a missing ProviderConfig',
      objects: [createConfiguredTemplate('${account}')],
      object: createBucketApply('staging'),
      errors: [
        {
          severity: 'warning',
          field: 'spec.templateRef.name',
          message: 'ProviderConfig "staging" not found, so Terraform will never run',
        },
      ],
    },
  ],
});
