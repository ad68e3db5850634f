import { toYaml } from '../kube/yaml/write.ts';
import { readCaBundle } from '../certificates/x509.ts';
import { buildWebhookConfigurations, SECRET_PATHS_ANNOTATION } from '../registration/configurations.ts';
import { ExitCode } from './exit-code.ts';

export interface RegistrationFlags {
  url: string;
  caFile?: string;
}

export function runRegistration({ url, caFile }: RegistrationFlags): number {
  const caBundleField = caFile === undefined ? {} : { caBundle: btoa(readCaBundle(caFile)) };
  const configurations = buildWebhookConfigurations((path) => ({ url: url + path, ...caBundleField }));
  const annotations = { [SECRET_PATHS_ANNOTATION]: 'true' };
  process.stdout.write(
    toYaml(
      configurations.map((configuration) => ({
        ...configuration,
        metadata: { ...configuration.metadata, annotations },
      })),
    ),
  );
  return ExitCode.success;
}
