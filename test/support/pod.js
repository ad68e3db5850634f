import { runProcess } from '../../testenv/processes.js';

const UNSHARE_FLAGS = ['--map-root-user', '--mount', '--pid', '--fork', '--kill-child'];
const MOUNT_SERVICE_ACCOUNT_SCRIPT = `
  mount -t tmpfs none /var/run && mkdir -p /var/run/secrets/kubernetes.io &&
  ln -s "$0" /var/run/secrets/kubernetes.io/serviceaccount && exec "$@"`;

const { code: unshareExitCode } = await runProcess('unshare', [...UNSHARE_FLAGS, 'true']).catch(() => ({}));
export const SKIP_WITHOUT_USER_NAMESPACES = {
  skip: unshareExitCode !== 0 && 'user namespaces are unavailable',
};

/** Returns a command line that runs `command` as PID 1, with `serviceAccountDirectory` mounted as in a pod. */
export function buildPodCommand(serviceAccountDirectory, ...command) {
  return [
    'unshare',
    ...UNSHARE_FLAGS,
    'sh',
    '-c',
    MOUNT_SERVICE_ACCOUNT_SCRIPT,
    serviceAccountDirectory,
    ...command,
  ];
}
