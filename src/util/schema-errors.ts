import type { ErrorObject, ValidateFunction } from 'ajv';
import { getNestedField, getOwnProperty, type Path } from './json.ts';
import { parsePointer } from './json-pointer.ts';
import { quote } from './text.ts';

export interface SchemaError {
  path: Path;
  message: string;
  remediation: string;
}

const MAX_ERRORS = 200;

/** Validates `root`. `shouldReport` filters the errors by the path of the invalid value. */
export function collectSchemaErrors(
  validate: ValidateFunction,
  root: unknown,
  shouldReport: (path: Path) => boolean = () => true,
): SchemaError[] {
  if (validate(root)) return [];
  const ajvErrors = validate.errors ?? [];
  validate.errors = null;
  return ajvErrors
    .slice(0, MAX_ERRORS)
    .filter(({ instancePath }) => shouldReport(resolvePointer(root, instancePath)))
    .map((ajvError) => toSchemaError(ajvError, root));
}

function toSchemaError(ajvError: ErrorObject, root: unknown): SchemaError {
  const instancePath = resolvePointer(root, ajvError.instancePath);
  const params = ajvError.params as Record<string, string>;
  const fieldName = params.additionalProperty ?? params.missingProperty;
  const path = fieldName === undefined ? instancePath : [...instancePath, fieldName];
  return { path, ...describeError(ajvError, getNestedField(root, path)) };
}

function describeError({ keyword, params, message }: ErrorObject, value: unknown): Omit<SchemaError, 'path'> {
  switch (keyword) {
    case 'additionalProperties':
      return { message: 'unknown field', remediation: 'correct the field name or remove the field' };
    case 'required':
      return { message: 'a required field is missing', remediation: 'add the field' };
    case 'enum':
      return {
        message: `${quote(value)} is not supported`,
        remediation: `use one of ${(params.allowedValues as unknown[]).filter(Boolean).join(', ')}`,
      };
    case 'pattern':
      return {
        message: `${quote(value)} is malformed`,
        remediation: `use a value that matches ${params.pattern}`,
      };
    case 'type': {
      const expectedType = String(params.type);
      return {
        message: `${describeType(value)} is not of type ${expectedType.replace(',', ' or ')}`,
        remediation: getTypeRemediation(expectedType, value),
      };
    }
    default:
      return { message: `${quote(value)} ${message}`, remediation: 'correct the value' };
  }
}

function getTypeRemediation(expectedType: string, value: unknown): string {
  if (expectedType === 'string' && (typeof value === 'number' || typeof value === 'boolean'))
    return 'put the value in quotes';
  if (typeof value !== 'string') return 'correct the value';
  if (value.includes('\u00a0')) return 'replace the no-break space (U+00A0) with a regular space';
  const isQuotedScalar = expectedType.includes('boolean')
    ? /^(?:true|false)$/i.test(value)
    : /integer|number/.test(expectedType) && /^-?[\d.]+$/.test(value);
  return isQuotedScalar ? 'remove the quotes' : 'correct the value';
}

/** Type errors omit the value, which may be Terraform source or a variable's value. */
function describeType(value: unknown): string {
  if (value === null) return 'null';
  if (typeof value !== 'object') return `a ${typeof value}`;
  return Array.isArray(value) ? 'a list' : 'a map';
}

/** Converts a JSON Pointer to a `Path`. Segments that index an array in `root` become numbers. */
function resolvePointer(root: unknown, pointer: string): Path {
  let parent = root;
  return parsePointer(pointer).map((segment) => {
    const key = Array.isArray(parent) ? Number(segment) : segment;
    parent = getOwnProperty(parent, key);
    return key;
  });
}
