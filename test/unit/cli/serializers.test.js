import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  serializeAuditResult,
  serializeCheckResult,
  serializeDiagnostic,
  serializePlan,
} from '../../../src/cli/serializers.ts';

// The inputs have a different key order from the output, and internal fields that must not be emitted.
const LOCATION = { column: 3, line: 2, file: 'a.yaml' };
const OBJECT_REF = { name: 'a', namespace: 'ns', kind: 'Kind', uid: 'internal' };
const FINDING = {
  rule: { id: 'rule-id' },
  type: 'Invalid',
  path: ['spec'],
  message: 'message',
  remediation: 'fix',
};
const DIAGNOSTIC = {
  finding: { ...FINDING, downgradeReason: 'reason' },
  objectRef: OBJECT_REF,
  gitOpsResource: 'Kustomization ns/apps',
  overlay: 'prod',
  location: LOCATION,
  severity: 'warning',
};

const LOCATION_JSON = { file: 'a.yaml', line: 2, column: 3 };
const OBJECT_REF_JSON = { kind: 'Kind', namespace: 'ns', name: 'a' };
const FINDING_JSON = {
  ...LOCATION_JSON,
  overlay: 'prod',
  delivery: 'Kustomization ns/apps',
  severity: 'warning',
  rule: 'rule-id',
  ...OBJECT_REF_JSON,
  field: 'spec',
  message: 'message',
  remedy: 'fix',
  excuse: 'reason',
};

/** Compares the JSON text, which includes the key order. */
function assertSameJson(actual, expected) {
  assert.equal(JSON.stringify(actual, undefined, 2), JSON.stringify(expected, undefined, 2));
}

test('serializeCheckResult emits the public keys in order', () => {
  const result = {
    errors: [new Error('unreadable')],
    notices: [{ message: 'notice', location: LOCATION }],
    diagnostics: [DIAGNOSTIC],
    clusters: [{ candidates: [{ schemas: { origin: 'CAPT 0.3' } }] }],
    skippedCount: 2,
    checkedCount: 1,
    isOffline: true,
  };
  assertSameJson(serializeCheckResult(result), {
    checked: 1,
    skipped: 2,
    schemas: 'CAPT 0.3',
    findings: [FINDING_JSON],
    notes: [{ ...LOCATION_JSON, message: 'notice' }],
    errors: ['unreadable'],
  });
});

test('serializeDiagnostic omits the optional keys, and emits empty strings for a missing objectRef', () => {
  assertSameJson(serializeDiagnostic({ severity: 'error', finding: FINDING }), {
    severity: 'error',
    rule: 'rule-id',
    kind: '',
    namespace: '',
    name: '',
    field: 'spec',
    message: 'message',
    remedy: 'fix',
  });
});

test('serializePlan emits the public keys in order', () => {
  const workspace = { metadata: { name: 'a' } };
  const liveComparison = {
    patchCommand: 'kubectl patch',
    differences: [{ plannedValue: 2, liveValue: 1, path: ['spec'] }],
    state: 'drifted',
  };
  const unknownVariables = [{ source: 'the Cluster', name: 'region' }];
  const plan = {
    problems: [{ message: 'message', severity: 'error', source: OBJECT_REF }],
    workspaces: [
      { liveComparison, note: 'note', unknownVariables, workspace, source: OBJECT_REF },
      { unknownVariables: [], workspace, source: OBJECT_REF },
    ],
  };
  assertSameJson(serializePlan(plan, ['unreadable']), {
    workspaces: [
      {
        source: OBJECT_REF_JSON,
        workspace,
        unknown: [{ variable: 'region', source: 'the Cluster' }],
        note: 'note',
        live: {
          state: 'drifted',
          differences: [{ field: 'spec', live: 1, planned: 2 }],
          patch: 'kubectl patch',
        },
      },
      { source: OBJECT_REF_JSON, workspace, unknown: [] },
    ],
    problems: [{ source: OBJECT_REF_JSON, severity: 'error', message: 'message' }],
    errors: ['unreadable'],
  });
});

test('serializeAuditResult emits the public keys in order', () => {
  const referrerNode = { referrers: [], statuses: ['dangling'], ...OBJECT_REF };
  const result = {
    listErrors: [{ isForbidden: true, reason: 'reason', kind: 'Kind' }],
    tree: [{ referrers: [referrerNode], statuses: ['missing'], ...OBJECT_REF }],
    diagnostics: [DIAGNOSTIC],
  };
  assertSameJson(serializeAuditResult(result), {
    findings: [FINDING_JSON],
    tree: [
      {
        ...OBJECT_REF_JSON,
        marks: ['missing'],
        usedBy: [{ ...OBJECT_REF_JSON, marks: ['dangling'], usedBy: [] }],
      },
    ],
    unseen: [{ kind: 'Kind', reason: 'reason', forbidden: true }],
  });
});
