import type { PolicyInput } from '../../defaulting/policy-defaults.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { getOwnProperty, isRecord, type JsonRecord } from '../../util/json.ts';
import type { Activation, Expression } from './expression.ts';

const DUMMY_UID = '00000000-0000-4000-8000-000000000000';
const DUMMY_TIMESTAMP = new Date().toISOString().replace(/\.\d+/, '');
const REQUESTING_USER = 'the requesting user';

/** Thrown when an expression reads an input that is unavailable, such as `request.userInfo` in `check`. */
export class UnknownInputError extends Error {}

/** Converts `policyInput` to CEL values. `size` is the total number of values and string characters. */
export function createActivation(
  policyInput: PolicyInput,
  variables: Map<string, Expression>,
): { inputs: Activation; size: number } {
  const { object, oldObject = null, client: _, namespaceObject, workspace, ...request } = policyInput;
  let size = 0;
  // Objects become Maps, so that keys such as `constructor` do not resolve through the prototype.
  const toCelValue = (value: unknown): unknown => {
    size += typeof value === 'string' ? value.length + 1 : 1;
    if (typeof value === 'number') return Number.isInteger(value) ? BigInt(value) : value;
    if (Array.isArray(value)) return value.map(toCelValue);
    if (!isRecord(value)) return value;
    const map = new Map<unknown, unknown>();
    for (const key of Object.keys(value))
      if (value[key] !== undefined) map.set(toCelValue(key), toCelValue(value[key]));
    return map;
  };

  const celRequest = toCelValue(request) as Map<string, unknown>;
  const celObject = toCelValue(object);
  const celOldObject = toCelValue(oldObject);
  const isSimulatedRequest = !request.userInfo;
  if (isSimulatedRequest) {
    celRequest.set('userInfo', createPartialMap({}, REQUESTING_USER));
    celRequest.set('options', createPartialMap({ ...(request.options as JsonRecord) }, REQUESTING_USER));
    addServerMetadata(celObject, oldObject);
    if (oldObject) addServerMetadata(celOldObject, null);
  }

  const variableValuesByName = new Map<string, unknown>();
  // As in Kubernetes, a variable is evaluated lazily and at most once.
  const getVariableValue = (name: string) =>
    variableValuesByName.getOrInsertComputed(name, () => variables.get(name)?.evaluate(activation));
  const activation: Activation = {
    object: celObject,
    oldObject: celOldObject,
    request: celRequest,
    namespaceObject: namespaceObject
      ? toCelValue(namespaceObject)
      : createUnknownNamespace(request.namespace),
    workspace:
      workspace === undefined
        ? createPartialMap({}, 'a WorkspaceTemplate that could not be read')
        : toCelValue(workspace),
    variables: createLazyMap(getVariableValue, 'variables'),
  };
  return { inputs: activation, size };
}

/**
 * Adds the metadata that the API server sets before validating admission, and that a manifest may omit.
 * The real values are unpredictable, so each missing field gets a well-formed dummy value.
 */
function addServerMetadata(celObject: unknown, oldObject: KubeObject | null): void {
  const metadata = (celObject as Map<string, unknown>).get('metadata') as Map<string, unknown>;
  const {
    uid = DUMMY_UID,
    generation = 1,
    creationTimestamp = DUMMY_TIMESTAMP,
    resourceVersion = '1',
  } = oldObject?.metadata ?? {};
  const serverFields = {
    uid,
    creationTimestamp,
    generation: BigInt(oldObject ? generation + 1 : generation),
    managedFields: createPartialMap({}, REQUESTING_USER),
    ...(oldObject && { resourceVersion }),
  };
  for (const [fieldName, value] of Object.entries(serverFields)) metadata.getOrInsert(fieldName, value);
}

function createUnknownNamespace(name: string): unknown {
  const description = 'a Namespace that is not in the input';
  return createPartialMap({ metadata: createPartialMap({ name }, description) }, description);
}

/**
 * Returns a map that throws `UnknownInputError` for every operation except a lookup of a key in
 * `knownEntries`. CEL's `&&` and `||` discard the error if the other operand determines the result.
 */
function createPartialMap(knownEntries: JsonRecord, description: string): unknown {
  return createLazyMap(
    (key) => getOwnProperty(knownEntries, key) ?? throwUnknownInput(description),
    description,
  );
}

/** Returns a map that supports only `get`. Every other operation throws `UnknownInputError`. */
function createLazyMap(getValue: (key: string) => unknown, description: string): unknown {
  return new Proxy(new Map(), {
    get(_target, property) {
      if (property === 'constructor') return Map;
      return property === 'get' ? getValue : throwUnknownInput(description);
    },
  });
}

function throwUnknownInput(description: string): never {
  throw new UnknownInputError(description);
}
