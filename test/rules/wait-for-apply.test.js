import { createExampleApply, withAppliedStatus } from '../../src/rules/examples.ts';
import { withWaitForWorkspaces } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const WAITING_APPLY = createExampleApply('eks', withWaitForWorkspaces('other', 'net-apply'));

ruleTester.run('wait-for-apply', {
  valid: [
    {
      name: 'a Workspace whose name ends in -apply',
      objects: [createExampleApply('net-apply-apply')],
      object: WAITING_APPLY,
    },
    {
      name: 'an UPDATE after the Workspace was created',
      oldObject: withAppliedStatus(createExampleApply('eks')),
      object: WAITING_APPLY,
    },
  ],
  invalid: [
    {
      name: 'a name with the suffix -apply at index 1',
      object: WAITING_APPLY,
      errors: [
        {
          severity: 'warning',
          field: 'spec.waitForWorkspaces[1].name',
          message:
            '"net-apply" is the name of a WorkspaceTemplateApply and not of its Workspace, so CAPT will wait indefinitely',
          remediation: 'use "net"',
        },
      ],
    },
  ],
});
