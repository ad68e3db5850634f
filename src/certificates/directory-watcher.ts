import { existsSync, readFileSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { Runnable } from '../manager/manager.ts';
import { pollFiles, readFiles } from '../util/files.ts';
import { getErrorMessage } from '../util/text.ts';
import { issueCertificate } from './issue.ts';
import type { ServingCertificate } from './serving-certificate.ts';

const DEVELOPMENT_HOSTS = ['localhost', '127.0.0.1', '::1'];
const DEVELOPMENT_VALIDITY_MS = 365 * 86_400_000;

interface CertificateWatcherOptions {
  directory: string;
  /** Additional subject alternative names for a generated development certificate. */
  hosts: string[];
  certificate: ServingCertificate;
  log: Logger;
}

/** Loads `tls.crt` and `tls.key` from `options.directory`, and reloads the files when they change. */
export function createCertificateWatcher(options: CertificateWatcherOptions): Runnable {
  const { directory, certificate, log } = options;
  const paths = ['tls.crt', 'tls.key'].map((fileName) => join(directory, fileName));

  function loadKeyPair(contents: Buffer[] | Error): void {
    if (contents instanceof Error) throw contents;
    const caFile = join(directory, 'ca.crt');
    const caBundle = existsSync(caFile) ? readFileSync(caFile, 'utf8') : undefined;
    certificate.setKeyPair({ cert: String(contents[0]), key: String(contents[1]) }, caBundle);
  }

  return {
    name: `certificate directory ${directory}`,
    // Starts before the caches sync, so that an invalid key pair terminates the process immediately.
    stage: 'probes',
    async run(signal, onStarted) {
      if (!paths.some((path) => existsSync(path))) await writeDevelopmentKeyPair(options);
      const initialContents = await readFiles(paths);
      loadKeyPair(initialContents);
      onStarted();
      await pollFiles({ paths, initialContents, signal }, (contents) => {
        try {
          loadKeyPair(contents);
        } catch (error) {
          log.warn(
            { directory, problem: getErrorMessage(error) },
            'failed to reload the certificate; keeping the previous certificate',
          );
        }
      });
    },
  };
}

async function writeDevelopmentKeyPair({ directory, hosts, log }: CertificateWatcherOptions): Promise<void> {
  const now = Date.now();
  const { cert, key } = await issueCertificate({
    now,
    notAfter: now + DEVELOPMENT_VALIDITY_MS,
    hosts: [...DEVELOPMENT_HOSTS, ...hosts],
  });
  await mkdir(directory, { recursive: true });
  await writeFile(join(directory, 'tls.key'), key, { mode: 0o600, flag: 'wx' });
  await writeFile(join(directory, 'tls.crt'), cert, { flag: 'wx' });
  if (!existsSync(join(directory, 'ca.crt'))) await writeFile(join(directory, 'ca.crt'), cert);
  log.warn({ directory }, 'no certificate found; generated a self-signed development certificate');
}
