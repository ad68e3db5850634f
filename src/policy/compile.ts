import { formatPath } from '../capt/field-path.ts';
import { ALL_CAPT_KINDS, MACHINE_TEMPLATE } from '../capt/kinds.ts';
import { NODE_GROUP_PATH } from '../capt/node-group.ts';
import { describeDefault, type PolicyDefault } from '../defaulting/policy-defaults.ts';
import type { Resource } from '../kube/objects.ts';
import { readDocuments, type YamlDocument } from '../kube/yaml/documents.ts';
import { SourceError, SourceFile } from '../kube/yaml/source-file.ts';
import type { Finding } from '../rule-api/finding.ts';
import { getNestedField, type JsonRecord, type Path } from '../util/json.ts';
import { collectSchemaErrors, type SchemaError } from '../util/schema-errors.ts';
import { compileExpression, type Expression, formatCelError } from './cel/expression.ts';
import { PolicyEvaluator, type Validation } from './evaluate.ts';
import { DEFAULT_POLICY, type Policy } from './policy.ts';
import { isPolicy } from './policy-validator.ts';
import type { PolicySpec } from './schema.ts';

const REQUEST_INPUTS = ['request', 'oldObject', 'namespaceObject'];

/** Returns the built-in rules' denials for the `spec` of a default. */
type DefaultEvaluator = (fields: JsonRecord, modes: Policy['modes']) => Finding[];

/**
 * Compiles the policy file `bytes`. Returns the `DEFAULT_POLICY` instance if the file has no YAML document.
 * Throws if the file is invalid, with the source location of each error in the message.
 */
export function compilePolicy(
  fileName: string,
  bytes: Uint8Array,
  evaluateDefault: DefaultEvaluator,
): Policy {
  const document = readSingleDocument(new SourceFile(fileName, bytes));
  if (!document) return DEFAULT_POLICY;
  throwIfInvalid(document, collectSchemaErrors(isPolicy, document.value));
  const spec = document.value as PolicySpec;
  const modes = new Map(Object.entries(spec.rules ?? {}).map(([id, mode]) => [id, mode || 'off']));
  const compiler = new PolicyCompiler(document);
  const validations = compiler.compileValidations().filter(({ rule }) => rule.mode !== 'off');
  const defaults = compiler.compileDefaults();
  throwIfInvalid(document, validateDefaults(defaults, modes, evaluateDefault));

  const validationsByResource = new Map(
    ALL_CAPT_KINDS.map((resource) => [
      resource,
      validations.filter(({ resources }) => resources.includes(resource)),
    ]),
  );
  const getValidations = (resource: Resource) => validationsByResource.get(resource) ?? [];
  const { evaluator } = compiler;
  const { setAppliers, captAccounts } = spec.writers ?? {};
  return {
    modes,
    defaults,
    readsNamespace: compiler.readsNamespace,
    isGitOpsTool: (fieldManager) =>
      setAppliers?.some((pattern) => matchesPattern(fieldManager, pattern)) ?? false,
    isCaptAccount: (username) => captAccounts?.includes(username) ?? false,
    skipReasons: evaluator.skipReasons,
    hasValidations: (resource) => getValidations(resource).length > 0,
    readsWorkspace: (resource) => getValidations(resource).some(readsWorkspace),
    validate: (resource, input) => evaluator.validate(getValidations(resource), input),
    validateObjectOnly: (resource, input) =>
      evaluator.validate(getValidations(resource).filter(readsObjectOnly), input),
  };
}

function matchesPattern(fieldManager: string, pattern: string): boolean {
  return pattern.endsWith('*') ? fieldManager.startsWith(pattern.slice(0, -1)) : fieldManager === pattern;
}

function readsWorkspace({ condition, messageExpression }: Validation): boolean {
  return [condition, messageExpression].some((expression) => expression?.referencedInputs.has('workspace'));
}

function readsObjectOnly({ condition }: Validation): boolean {
  return !REQUEST_INPUTS.some((inputName) => condition.referencedInputs.has(inputName));
}

/** An invalid default would deny every CaptMachineTemplate for a field that its manifest does not contain. */
function validateDefaults(
  defaults: PolicyDefault[],
  modes: Policy['modes'],
  evaluateDefault: DefaultEvaluator,
): SchemaError[] {
  return defaults.flatMap(({ spec }, index) =>
    evaluateDefault(spec, modes).map(({ rule, path, message, remediation }) => ({
      path: ['defaults', index, 'spec', ...path.slice(NODE_GROUP_PATH.length)],
      message: `rule ${rule.id} would deny every CaptMachineTemplate: ${message}`,
      remediation,
    })),
  );
}

function throwIfInvalid(document: YamlDocument, errors: SchemaError[]): void {
  const lines = errors.map(
    ({ path, message, remediation }) =>
      createSourceError(document, path, `${message}; ${remediation}`).message,
  );
  if (lines.length > 0) throw new Error(lines.join('\n'));
}

function readSingleDocument(file: SourceFile): YamlDocument | undefined {
  const documents: YamlDocument[] = [];
  for (const document of readDocuments(file)) {
    if (document instanceof Error) throw document;
    const [duplicateKey] = document.duplicateKeys;
    if (duplicateKey)
      throw createSourceError(document, duplicateKey.path, 'duplicate key; merge the two values');
    if (document.value !== null) documents.push(document);
  }
  if (documents[1])
    throw new SourceError(
      documents[1].getLocation([]),
      'the policy file must contain only one YAML document',
    );
  return documents[0];
}

/** Compiles the CEL expressions of one policy document. */
class PolicyCompiler {
  readsNamespace = false;
  readonly evaluator: PolicyEvaluator;
  readonly #document: YamlDocument;
  readonly #spec: PolicySpec;
  readonly #variables = new Map<string, Expression>();

  constructor(document: YamlDocument) {
    this.#document = document;
    this.#spec = document.value as PolicySpec;
    this.evaluator = new PolicyEvaluator(this.#variables);
    for (const [index, { name }] of (this.#spec.variables ?? []).entries()) {
      if (this.#variables.has(name))
        throw createSourceError(document, ['variables', index, 'name'], 'duplicate name');
      this.#variables.set(name, this.#compileField(['variables', index, 'expression'], 'dyn'));
    }
  }

  compileValidations(): Validation[] {
    const usedNames = new Set<string>();
    return (this.#spec.validations ?? []).map((validation, index) => {
      const {
        name,
        kinds = [MACHINE_TEMPLATE.kind],
        expression,
        message,
        messageExpression,
        mode = 'deny',
      } = validation;
      const path = ['validations', index];
      if (usedNames.has(name)) throw createSourceError(this.#document, [...path, 'name'], 'duplicate name');
      usedNames.add(name);
      return {
        rule: { id: `policy/${name}`, mode: mode || 'off', category: 'validation' },
        resources: ALL_CAPT_KINDS.filter((resource) =>
          kinds.some((kind) => kind.toLowerCase() === resource.kind.toLowerCase()),
        ),
        condition: this.#compileField([...path, 'expression'], 'bool'),
        message: message?.trim() ?? `failed expression: ${expression.trim()}`,
        messageExpression:
          messageExpression === undefined
            ? undefined
            : this.#compileField([...path, 'messageExpression'], 'string'),
      };
    });
  }

  compileDefaults(): PolicyDefault[] {
    return (this.#spec.defaults ?? []).map(({ when, spec }, index) => {
      if (when === undefined) return { spec, evaluateCondition: () => true };
      const path = ['defaults', index, 'when'];
      const condition = this.#compileField(path, 'bool');
      if (condition.referencedInputs.has('workspace'))
        throw createSourceError(this.#document, path, 'only a validation can read workspace');
      return {
        spec,
        evaluateCondition: (input) =>
          this.evaluator.evaluateCondition(describeDefault(index), condition, input),
      };
    });
  }

  #compileField(path: Path, resultType: 'bool' | 'string' | 'dyn'): Expression {
    try {
      const expression = compileExpression(
        getNestedField(this.#spec, path) as string,
        resultType,
        this.#variables,
      );
      this.readsNamespace ||= expression.referencedInputs.has('namespaceObject');
      return expression;
    } catch (error) {
      throw createSourceError(this.#document, path, formatCelError(error));
    }
  }
}

function createSourceError(document: YamlDocument, path: Path, message: string): SourceError {
  return new SourceError(
    document.getLocation(path),
    path.length > 0 ? `${formatPath(path)}: ${message}` : message,
  );
}
