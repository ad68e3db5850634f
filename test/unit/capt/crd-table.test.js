import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { decodeCrdTable, listCaptVersions, encodeCrdTable } from '../../../src/capt/crd-table.ts';
import crdTable from '../../../src/capt/crd-table.json' with { type: 'json' };
import { getBundledCrds, CAPT_VERSIONS } from '../../../src/capt/versions.ts';
import { TEMPLATE_REF_KINDS, ALL_CAPT_KINDS } from '../../../src/capt/kinds.ts';
import { getCrdName, summarizeCrd, getNestedSchema } from '../../../src/kube/crd.ts';
import { readCrds } from '../../../src/manifests/crd-files.ts';
import { UPSTREAM_DATA_DIRECTORY, UPSTREAM_DIRECTORIES } from '../../../testenv/crds.js';

test(
  'the bundled table equals the encoding of the upstream CAPT CRDs',
  { skip: !UPSTREAM_DATA_DIRECTORY && 'CAPT_UPSTREAM_DATA is not set' },
  async () => {
    const upstreamCrdsByVersion = {};
    for (const [captVersion, directory] of Object.entries(UPSTREAM_DIRECTORIES)) {
      upstreamCrdsByVersion[captVersion] = await readCrds([join(UPSTREAM_DATA_DIRECTORY, directory, 'crds')]);
      const summarizeByKind = (crds) =>
        Object.fromEntries(crds.map((crd) => [crd.spec.names.kind, summarizeCrd(crd)]));
      assert.deepEqual(
        summarizeByKind(getBundledCrds(captVersion)),
        summarizeByKind(upstreamCrdsByVersion[captVersion]),
      );
    }
    assert.deepEqual(crdTable, encodeCrdTable(upstreamCrdsByVersion));
  },
);

test('the table has exactly ALL_CAPT_KINDS, and each schema has a reference at templateRefPath', () => {
  assert.deepEqual(Object.keys(crdTable), ALL_CAPT_KINDS.map(getCrdName).toSorted());
  for (const { spec } of CAPT_VERSIONS.flatMap(getBundledCrds)) {
    const kind = TEMPLATE_REF_KINDS.find(({ plural }) => plural === spec.names.plural);
    for (const { schema } of kind ? spec.versions : []) {
      assert.deepEqual(
        Object.keys(getNestedSchema(schema.openAPIV3Schema, kind.templateRefPath).properties),
        ['name', 'namespace'],
      );
    }
  }
});

test('decodeCrdTable returns the CRDs that encodeCrdTable received', async () => {
  const propertyNameArbitrary = fc.constantFrom('a', 'a-b', 'ab', 'required', 'items', 'description');
  const { object: specArbitrary } = fc.letrec((tie) => ({
    schema: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom({ type: 'string' }, { type: 'string', enum: ['x'] }, { type: 'integer', minimum: 0 }),
      fc.record({ type: fc.constant('array'), items: tie('schema') }),
      fc.record({ type: fc.constant('object'), additionalProperties: tie('schema') }),
      tie('object'),
    ),
    object: fc
      .tuple(fc.dictionary(propertyNameArbitrary, tie('schema'), { minKeys: 1, maxKeys: 3 }), fc.nat(2))
      .map(([properties, requiredCount]) => ({
        type: 'object',
        properties,
        required: Object.keys(properties).slice(0, requiredCount),
      })),
  }));
  const crdArbitrary = fc.array(specArbitrary, { minLength: 1, maxLength: 2 }).map((specs) => ({
    spec: {
      group: 'example.com',
      names: { kind: 'Thing', plural: 'things' },
      versions: specs.map((spec, index) => ({
        name: `v${index + 1}`,
        served: true,
        storage: index === 0,
        schema: { openAPIV3Schema: { type: 'object', properties: { spec } } },
      })),
    },
  }));
  const property = fc.property(crdArbitrary, crdArbitrary, (oldCrd, newCrd) => {
    const encodedTable = encodeCrdTable({ '0.10': [newCrd], 0.9: [oldCrd] });
    assert.deepEqual(listCaptVersions(encodedTable), ['0.9', '0.10']);
    assert.deepEqual(decodeCrdTable(encodedTable, '0.9').map(summarizeCrd), [summarizeCrd(oldCrd)]);
    assert.deepEqual(decodeCrdTable(encodedTable, '0.10').map(summarizeCrd), [summarizeCrd(newCrd)]);
  });
  await fc.assert(property, { seed: 4, numRuns: 200 });
});
