import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import { computeDrift, computeWorkspaceFingerprint } from '../../../src/capt/drift.ts';
import { UNKNOWN_VALUE } from '../../../src/capt/workspace.ts';
import { compareWithLive } from '../../../src/commands/plan/live-comparison.ts';

const RUN_OPTIONS = { seed: 20_270_104, numRuns: 300 };
const stringArbitrary = fc.constantFrom('a', 'b', "it's", '');
const knownSpecArbitrary = createSpecArbitrary(stringArbitrary);
const partlyKnownSpecArbitrary = createSpecArbitrary(fc.oneof(stringArbitrary, fc.constant(UNKNOWN_VALUE)));

function createSpecArbitrary(valueArbitrary) {
  const forProvider = fc.record(
    {
      module: valueArbitrary,
      varmap: fc.dictionary(stringArbitrary, valueArbitrary),
      planArgs: fc.array(valueArbitrary, { maxLength: 2 }),
      vars: fc.uniqueArray(fc.record({ key: stringArbitrary, value: valueArbitrary }), {
        selector: ({ key }) => key,
      }),
    },
    { requiredKeys: ['module'] },
  );
  return fc
    .record(
      {
        deletionPolicy: fc.constantFrom('Delete', 'Orphan'),
        writeConnectionSecretToRef: fc.record({ name: valueArbitrary }),
        forProvider,
      },
      { requiredKeys: ['forProvider'] },
    )
    .map((spec) => JSON.parse(JSON.stringify(spec)));
}

/** Returns `liveSpec` after the patch that `plan` prints for `plannedSpec`. */
async function applyPlannedPatch(liveSpec, plannedSpec) {
  const liveWorkspace = { metadata: { name: 'w', generation: 1 }, spec: liveSpec };
  const reader = {
    getWorkspaceSummary: async () => ({ fingerprint: computeWorkspaceFingerprint(liveSpec) }),
    getWorkspace: async () => liveWorkspace,
  };
  const { patchCommand } = await compareWithLive({ spec: plannedSpec }, { name: {}, isOwned: true }, reader);
  const patchJson = patchCommand
    ? /-p '(.*)'$/.exec(patchCommand)[1].replaceAll(String.raw`'\''`, "'")
    : '[]';
  return jsonPatch.applyPatch(structuredClone(liveWorkspace), JSON.parse(patchJson), true).newDocument.spec;
}

test('the patch removes all drift', () =>
  fc.assert(
    fc.asyncProperty(knownSpecArbitrary, knownSpecArbitrary, async (liveSpec, plannedSpec) =>
      assert.deepEqual(computeDrift(await applyPlannedPatch(liveSpec, plannedSpec), plannedSpec), []),
    ),
    RUN_OPTIONS,
  ));

test('the patch never sets an unknown value, and never removes deletionPolicy: Orphan', () =>
  fc.assert(
    fc.asyncProperty(knownSpecArbitrary, partlyKnownSpecArbitrary, async (liveSpec, plannedSpec) => {
      const patchedSpec = await applyPlannedPatch(liveSpec, plannedSpec);
      assert.ok(!JSON.stringify(patchedSpec).includes(UNKNOWN_VALUE));
      assert.ok(liveSpec.deletionPolicy !== 'Orphan' || patchedSpec.deletionPolicy === 'Orphan');
    }),
    RUN_OPTIONS,
  ));
