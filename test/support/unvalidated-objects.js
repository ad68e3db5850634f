import { APPLY } from '../../src/capt/kinds.ts';
import {
  createClusterApiDeployment,
  createClusterClass,
  createMachineTemplate,
  createReferrer,
  withTemplateRef,
} from './fixtures.js';

/** Creates valid and invalid objects in two namespaces, as in a cluster that predates the webhook. */
export async function seedUnvalidatedObjects(controlPlane) {
  const namespace = await controlPlane.createNamespace(['nodes', 'spare']);
  const otherNamespace = await controlPlane.createNamespace([]);
  await controlPlane.create(
    createMachineTemplate(
      namespace,
      'workers',
      { instanceType: 't3.medium' },
      { labels: { team: 'a', 'velero.io/restore-name': 'r' } },
    ),
    createMachineTemplate(
      namespace,
      'workers-v2',
      { labels: { a: '' } },
      { labels: { 'velero.io/restore-name': 'r' } },
    ),
    createMachineTemplate(namespace, 'orphan', withTemplateRef('gone')),
    createMachineTemplate(otherNamespace, 'visitor', withTemplateRef('nodes', namespace)),
    createReferrer(APPLY, namespace, 'apply', { name: 'nodes' }),
    createClusterClass(namespace, 'class', 'workers'),
    createClusterApiDeployment(namespace, 'pool', 'workers'),
    createClusterApiDeployment(namespace, 'lost', 'vanished', { kind: 'MachineSet' }),
  );
  return { namespace, otherNamespace };
}
