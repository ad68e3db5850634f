import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { DirectoryPartition } from '../../../src/commands/check/directory-partition.ts';

const directoryArbitrary = fc.array(fc.constantFrom('apps', 'infra', 'dev', 'prod'), { maxLength: 3 });
const duplicateGroupsArbitrary = fc.array(fc.array(directoryArbitrary, { minLength: 2, maxLength: 3 }), {
  maxLength: 4,
});
const assertProperty = (property) => fc.assert(property, { seed: 1, numRuns: 1000 });

test('directories that define the same object are mutually visible only if they are equal', () => {
  assertProperty(
    fc.property(duplicateGroupsArbitrary, (duplicateGroups) => {
      const partition = new DirectoryPartition(duplicateGroups);
      for (const [left, right] of duplicateGroups)
        assert.equal(partition.isVisible(left, right), left.join() === right.join());
    }),
  );
});

test('directories with equal group keys have equal visibility in both directions', () => {
  assertProperty(
    fc.property(
      duplicateGroupsArbitrary,
      fc.array(directoryArbitrary, { minLength: 8 }),
      directoryArbitrary,
      (duplicateGroups, directories, target) => {
        const partition = new DirectoryPartition(duplicateGroups);
        const getVisibility = (directory) =>
          [partition.isVisible(directory, target), partition.isVisible(target, directory)].join();
        for (const group of Map.groupBy(directories, (directory) =>
          partition.getGroupKey(directory),
        ).values()) {
          assert.equal(new Set(group.map(getVisibility)).size, 1);
        }
      },
    ),
  );
});

test('all directories are mutually visible if there are no duplicates', () => {
  assertProperty(
    fc.property(directoryArbitrary, directoryArbitrary, (source, target) =>
      new DirectoryPartition([]).isVisible(source, target),
    ),
  );
});
