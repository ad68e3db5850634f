import { CAPT_CLUSTER } from '../capt/kinds.ts';
import { field, type FieldError } from '../rule-api/field-error.ts';
import { createRule } from '../rule-api/rule.ts';
import { getNestedField, getOwnProperty } from '../util/json.ts';
import { createExampleCaptCluster, createExamples } from './examples.ts';

export const vpcSourceRule = createRule({
  id: 'vpc-source',
  mode: 'deny',
  kinds: [CAPT_CLUSTER],
  description:
    'CAPT fails with InvalidVPCConfig unless a CAPTCluster sets exactly one of `vpcTemplateRef` and `existingVpcId`. It also fails if `retainVpcOnDelete` is combined with `existingVpcId`.',
  examples: createExamples(
    createExampleCaptCluster({ existingVpcId: 'vpc-0a1b2c3d' }),
    createExampleCaptCluster(),
  ),
  validate({ object }) {
    const hasTemplateRef = getNestedField(object, CAPT_CLUSTER.templateRefPath) !== undefined;
    const hasExistingVpcId = Boolean(getOwnProperty(object.spec, 'existingVpcId'));
    if (hasTemplateRef && hasExistingVpcId) {
      return [
        createVpcConfigError(
          'existingVpcId',
          'both vpcTemplateRef and existingVpcId are set',
          'remove one of them',
        ),
      ];
    }
    if (!hasTemplateRef && !hasExistingVpcId) {
      return [
        createVpcConfigError(
          'vpcTemplateRef',
          'neither vpcTemplateRef nor existingVpcId is set',
          'set one of them',
        ),
      ];
    }
    if (hasExistingVpcId && getOwnProperty(object.spec, 'retainVpcOnDelete') === true) {
      const remediation = 'remove retainVpcOnDelete, since CAPT deletes only a VPC that it created';
      return [
        createVpcConfigError('retainVpcOnDelete', 'it can retain only a VPC that it created', remediation),
      ];
    }
    return [];
  },
});

function createVpcConfigError(fieldName: string, cause: string, remediation: string): FieldError {
  return field.invalid(['spec', fieldName], {
    message: `CAPT will fail with InvalidVPCConfig, because ${cause}`,
    remediation,
  });
}
