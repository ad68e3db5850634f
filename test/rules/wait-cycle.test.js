import { createExampleApply, withAppliedStatus } from '../../src/rules/examples.ts';
import { withSpec, withWaitForWorkspaces } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const createWaitingApply = (name, workspaceName) =>
  createExampleApply(name, withWaitForWorkspaces(workspaceName));
const WAITING_APPLY = createWaitingApply('a', 'b');

/** Creates WorkspaceTemplateApplies that lead from `b` through `length` other Workspaces to `a`. */
function createWaitChain(length) {
  const names = ['b', ...Array.from({ length }, (_, index) => `step-${index}`)];
  return names.map((name, index) => createWaitingApply(name, names[index + 1] ?? 'a'));
}

ruleTester.run('wait-cycle', {
  valid: [
    { name: 'a cycle that exceeds the traversal limit', objects: createWaitChain(60), object: WAITING_APPLY },
    {
      name: 'a cycle through an existing Workspace',
      objects: [withAppliedStatus(createWaitingApply('b', 'a'))],
      object: WAITING_APPLY,
    },
    {
      name: 'a cycle that does not include the object',
      objects: [createWaitingApply('b', 'c'), createWaitingApply('c', 'b')],
      object: WAITING_APPLY,
    },
    {
      name: 'an UPDATE that leaves the cycle unchanged',
      objects: createWaitChain(1),
      oldObject: WAITING_APPLY,
      object: withSpec(WAITING_APPLY, { variables: {} }),
    },
  ],
  invalid: [
    {
      name: 'a cycle through 41 other Workspaces',
      objects: createWaitChain(40),
      object: WAITING_APPLY,
      errors: [
        {
          severity: 'warning',
          field: 'spec.waitForWorkspaces[0].name',
          message:
            'waiting for "b" forms a cycle that includes this WorkspaceTemplateApply, so CAPT will wait indefinitely',
          remediation: 'remove one waitForWorkspaces entry from the cycle',
        },
      ],
    },
    {
      name: "a wait for the object's Workspace",
      object: createWaitingApply('a', 'a'),
      errors: [
        {
          severity: 'warning',
          field: 'spec.waitForWorkspaces[0].name',
          message:
            'waiting for "a" forms a cycle that includes this WorkspaceTemplateApply, so CAPT will wait indefinitely',
        },
      ],
    },
  ],
});
