import { createMachineTemplate, withTemplateRef } from '../test/support/fixtures.js';
import { MUTATE_PATH, VALIDATE_PATH } from '../test/support/requests.js';
import { createArray, createNodeFields, createRecord, createRequestBody } from './fixtures.js';

/** Number of distinct request bodies in a scenario. Body `N` refers to WorkspaceTemplates with suffix `-N`. */
export const BODY_COUNT = 8;

/** A scenario is a webhook path, the request bodies to send to it, and a predicate on each AdmissionResponse. */
export function createScenario(path, isExpectedResponse, createBody) {
  return { path, isExpectedResponse, bodies: createArray(BODY_COUNT, createBody) };
}

const createPoolTemplate = (index, fields) =>
  createMachineTemplate('default', `pool-${index}`, {
    ...createNodeFields(index),
    ...withTemplateRef(`nodes-${index}`, 'default'),
    ...fields,
  });

const isAllowedWithoutPatch = ({ allowed, patch }) => allowed && !patch;

export const ALLOWED_CREATE = createScenario(VALIDATE_PATH, isAllowedWithoutPatch, (index) =>
  createRequestBody(createPoolTemplate(index)),
);

export const CACHE_MISS = createScenario(
  VALIDATE_PATH,
  ({ status }) => status?.code === 422 && /not found/i.test(status.message),
  (index) => createRequestBody(createPoolTemplate(index, withTemplateRef(`ndoes-${index}`, 'default'))),
);

export const MAIN_SCENARIOS = {
  'allowed create': ALLOWED_CREATE,
  'denied update': createScenario(
    VALIDATE_PATH,
    ({ allowed, status }) => !allowed && status.code === 422 && status.message.includes('immutable'),
    (index) =>
      createRequestBody(createPoolTemplate(index, { instanceType: 'm5.large' }), createPoolTemplate(index)),
  ),
  defaulting: createScenario(
    MUTATE_PATH,
    ({ allowed, patch }) => allowed && atob(patch).includes('/workspaceTemplateRef/namespace'),
    (index) => createRequestBody(createPoolTemplate(index, withTemplateRef(`nodes-${index}`))),
  ),
};

const LARGE_OBJECT = createScenario(VALIDATE_PATH, isAllowedWithoutPatch, (index) => {
  const labels = createRecord(8000, (labelIndex) => [
    `example.com/key-${labelIndex}`,
    `value-${index}-${labelIndex}`,
  ]);
  return createRequestBody(createPoolTemplate(index, { labels }));
});

export const EDGE_CASE_SCENARIOS = {
  'cache miss': CACHE_MISS,
  '50 tags and 50 taints': createScenario(VALIDATE_PATH, isAllowedWithoutPatch, (index) =>
    createRequestBody(createPoolTemplate(index, createNodeFields(index, { tagCount: 50, taintCount: 50 }))),
  ),
  // More than four concurrent 1 MB bodies would trigger load shedding.
  '1 MB object': { ...LARGE_OBJECT, bodies: LARGE_OBJECT.bodies.slice(0, 4) },
};
