import { MACHINE_TEMPLATE } from '../../src/capt/kinds.ts';
import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { createBareMachineTemplate, withParentTemplate } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const PARENT_TEMPLATE = createExampleMachineTemplate({ instanceType: 't3.medium' });
const createChildTemplate = (name, parentName) =>
  createBareMachineTemplate('default', name, {}, withParentTemplate(parentName));

ruleTester.run('missing-base', {
  valid: [
    {
      name: 'an existing parent template',
      objects: [PARENT_TEMPLATE],
      object: createChildTemplate('gpu', 'workers'),
    },
    {
      name: 'an UPDATE after the parent template was deleted',
      oldObject: createExampleMachineTemplate({}, withParentTemplate('gone')),
      object: createExampleMachineTemplate({}, withParentTemplate('gone')),
    },
  ],
  invalid: [
    {
      name: 'a missing parent template',
      object: createChildTemplate('gpu', 'gone'),
      errors: [
        {
          severity: 'error',
          field: 'metadata.annotations[capt-webhook/extends]',
          message: 'CaptMachineTemplate "gone" not found in namespace "default"',
          remediation: 'create the parent template first, or specify all fields and remove the annotation',
        },
      ],
    },
    {
      name: 'an invalid parent template name',
      object: createChildTemplate('gpu', '../workers'),
      errors: [
        {
          severity: 'error',
          field: 'metadata.annotations[capt-webhook/extends]',
          message: 'CaptMachineTemplate "../workers" not found in namespace "default"',
        },
      ],
    },
    {
      name: 'a template that extends itself',
      object: createChildTemplate('gpu', 'gpu'),
      errors: [
        {
          severity: 'error',
          field: 'metadata.annotations[capt-webhook/extends]',
          message: 'CaptMachineTemplate "gpu" not found in namespace "default"',
        },
      ],
    },
    {
      name: 'an unreadable parent template',
      objects: [PARENT_TEMPLATE],
      object: createChildTemplate('gpu', 'workers'),
      unreadableResource: MACHINE_TEMPLATE,
      errors: [
        {
          severity: 'error',
          field: 'metadata.annotations[capt-webhook/extends]',
          message: 'could not read CaptMachineTemplate "workers" in namespace "default" (connection reset)',
          remediation: 'retry the request',
        },
      ],
    },
    {
      name: 'a missing parent template in a CREATE by Flux',
      object: createChildTemplate('gpu', 'gone'),
      fieldManager: 'kustomize-controller',
      errors: [
        {
          severity: 'error',
          field: 'metadata.annotations[capt-webhook/extends]',
          message: 'CaptMachineTemplate "gone" not found in namespace "default"',
          remediation:
            "check the name, or else the apply order: Flux creates templates in the order of their names, so give the parent template a name that sorts before its child's, or put it in an earlier Kustomization with dependsOn",
        },
      ],
    },
    {
      name: 'a missing parent template in a dry run by Flux',
      object: createChildTemplate('gpu', 'gone'),
      fieldManager: 'kustomize-controller',
      request: { dryRun: true },
      errors: [
        {
          severity: 'warning',
          field: 'metadata.annotations[capt-webhook/extends]',
          message: 'CaptMachineTemplate "gone" not found in namespace "default"',
          remediation: 'this dry run is allowed, but the real request requires the parent template',
          downgradeReason: 'the request is a dry run',
        },
      ],
    },
    {
      name: 'a cycle between two manifests',
      files: { 'templates.yaml': [createChildTemplate('a', 'b'), createChildTemplate('b', 'a')] },
      errors: [
        {
          severity: 'error',
          field: 'metadata.annotations[capt-webhook/extends]',
          message: 'these CaptMachineTemplates extend each other in a cycle: a -> b -> a',
          remediation: 'specify all fields in one of them and remove its annotation',
        },
        {
          severity: 'error',
          field: 'metadata.annotations[capt-webhook/extends]',
          message: 'these CaptMachineTemplates extend each other in a cycle: a -> b -> a',
        },
      ],
    },
  ],
});
