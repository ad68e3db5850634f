import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { withTemplateRef } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const TAINT = { key: 'k', effect: 'NoSchedule' };
const createUpdate = (oldFields, newFields) => ({
  oldObject: createExampleMachineTemplate(oldFields),
  object: createExampleMachineTemplate(newFields),
});

/** Returns a valid case for each direction of an UPDATE between two equivalent specs. */
const createEquivalenceCases = (name, leftFields, rightFields) => [
  { name, ...createUpdate(leftFields, rightFields) },
  { name: `${name}, reversed`, ...createUpdate(rightFields, leftFields) },
];

ruleTester.run('immutable-spec', {
  valid: [
    ...createEquivalenceCases(
      'an absent and an explicit reference namespace',
      withTemplateRef('nodes'),
      withTemplateRef('nodes', 'default'),
    ),
    ...createEquivalenceCases(
      'an empty and an absent reference namespace',
      { workspaceTemplateRef: { name: 'nodes', namespace: '' } },
      withTemplateRef('nodes'),
    ),
    ...createEquivalenceCases(
      'absent and empty fields',
      {},
      { labels: {}, taints: [], additionalTags: {}, instanceType: '' },
    ),
    ...createEquivalenceCases(
      'an absent and an empty taint value',
      { taints: [TAINT] },
      { taints: [{ ...TAINT, value: '' }] },
    ),
    ...createEquivalenceCases(
      'a different order of label keys',
      { labels: { a: '1', b: '2' } },
      { labels: { b: '2', a: '1' } },
    ),
    {
      name: 'a metadata change',
      oldObject: createExampleMachineTemplate(),
      object: createExampleMachineTemplate({}, { labels: { team: 'web' } }),
    },
    {
      name: 'a dry run by the Cluster API topology controller',
      oldObject: createExampleMachineTemplate(),
      object: createExampleMachineTemplate(
        { instanceType: 'm5.large' },
        { annotations: { 'topology.cluster.x-k8s.io/dry-run': '' } },
      ),
      request: { dryRun: true },
    },
  ],
  invalid: [
    {
      name: 'a new tag with an empty value',
      ...createUpdate({}, { additionalTags: { k: '' } }),
      statusCode: 422,
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.additionalTags[k]',
          message: 'field is immutable (<none> -> "")',
          remediation:
            'create a template with a new name and update the references ("capt-webhook next" prints the new template)',
        },
      ],
    },
    {
      name: 'a new tag named __proto__',
      ...createUpdate({}, { additionalTags: { ['__proto__']: 'v' } }),
      statusCode: 422,
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.additionalTags[__proto__]',
          message: 'field is immutable (<none> -> "v")',
        },
      ],
    },
    {
      name: 'a removed tag named constructor',
      ...createUpdate({ additionalTags: { constructor: 'v' } }, {}),
      statusCode: 422,
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.additionalTags[constructor]',
          message: 'field is immutable ("v" -> <none>)',
        },
      ],
    },
    {
      name: 'a changed minSize',
      ...createUpdate(
        { scaling: { minSize: 0, desiredSize: 1, maxSize: 2 } },
        { scaling: { minSize: 1, desiredSize: 1, maxSize: 2 } },
      ),
      statusCode: 422,
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.scaling.minSize',
          message: 'field is immutable (0 -> 1)',
        },
      ],
    },
    {
      name: 'a removed cross-namespace reference namespace',
      ...createUpdate(withTemplateRef('nodes', 'other'), withTemplateRef('nodes')),
      statusCode: 422,
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.workspaceTemplateRef.namespace',
          message: 'field is immutable ("other" -> "default")',
        },
      ],
    },
    {
      name: 'a changed taint effect',
      ...createUpdate({ taints: [TAINT] }, { taints: [{ ...TAINT, effect: 'NoExecute' }] }),
      statusCode: 422,
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.taints[0].effect',
          message: 'field is immutable ("NoSchedule" -> "NoExecute")',
        },
      ],
    },
    {
      name: 'a new taint',
      ...createUpdate({ taints: [TAINT] }, { taints: [TAINT, { ...TAINT, key: 'gpu' }] }),
      statusCode: 422,
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.taints[1]',
          message: 'field is immutable (<none> -> {"key":"gpu","effect":"NoSchedule"})',
        },
      ],
    },
    {
      name: 'a new field of a newer CRD with the value false',
      ...createUpdate({}, { fieldOfANewerCrd: false }),
      statusCode: 422,
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.fieldOfANewerCrd',
          message: 'field is immutable (<none> -> false)',
        },
      ],
    },
    {
      name: 'a new entry in tags with an empty value',
      ...createUpdate({}, { tags: { k: '' } }),
      statusCode: 422,
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.tags[k]',
          message: 'field is immutable (<none> -> "")',
        },
      ],
    },
    {
      name: 'a new empty entry in a map of a newer CRD',
      ...createUpdate({ newerMap: { a: 'b' } }, { newerMap: { a: 'b', k: '' } }),
      statusCode: 422,
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.newerMap.k',
          message: 'field is immutable (<none> -> "")',
        },
      ],
    },
  ],
});
