import { type Command, InvalidArgumentError, Option } from 'commander';
import { CAPT_VERSIONS } from '../capt/versions.ts';
import type { KubeconfigOptions } from '../cluster/kubeconfig/load.ts';
import { isNamespaceName } from '../kube/names.ts';

export function addKubeconfigFlags(command: Command, description?: string): Command {
  return command
    .option(
      '--kubeconfig <file>',
      description ?? 'kubeconfig (default: $KUBECONFIG, ~/.kube/config, the in-cluster ServiceAccount)',
    )
    .option('--context <name>', 'kubeconfig context');
}

export function createConfigOption(): Option {
  return new Option('--config <file>', 'policy file');
}

export interface SchemaFlags {
  capt?: string;
  crds?: string[];
}

export function addSchemaFlags(command: Command): Command {
  const description = 'CAPT version to validate against (default: detected from the manifests)';
  return command
    .addOption(new Option('--capt <generation>', description).choices(CAPT_VERSIONS))
    .option(
      '--crds <path>',
      'load schemas from the CAPT CRDs in this file or directory (repeatable)',
      collectValues,
    );
}

export interface InputFlags extends KubeconfigOptions, SchemaFlags {
  namespace?: string;
  base?: string[];
  baseRef?: string;
  exclude?: string[];
}

/** Adds the flags that control how `check` loads manifests and the base revision. */
export function addInputFlags(command: Command): Command {
  return addKubeconfigFlags(
    addSchemaFlags(command),
    'also resolve references and stored specs in this cluster',
  )
    .addOption(createNamespaceOption('namespace for objects without metadata.namespace'))
    .option(
      '--base <path>',
      'manifests of the base revision, used to detect spec changes (repeatable)',
      collectValues,
    )
    .addOption(
      new Option('--base-ref <revision>', 'read the base revision of the same paths from Git').conflicts(
        'base',
      ),
    )
    .option('--exclude <glob>', 'exclude matching files or directories (repeatable)', collectValues);
}

export function createOutputOption(...extraFormats: string[]): Option {
  return new Option('-o, --output <format>', 'output format')
    .choices(['text', 'json', ...extraFormats])
    .default('text');
}

export function createNamespaceOption(description: string): Option {
  return new Option('-n, --namespace <name>', description).argParser(parseNamespace);
}

export function parseNamespace(text: string): string {
  if (!isNamespaceName(text)) throw new InvalidArgumentError('Expected a valid namespace name.');
  return text;
}

/** The argument parser for a repeatable flag. */
export function collectValues(value: string, previousValues: string[] = []): string[] {
  return [...previousValues, value];
}
