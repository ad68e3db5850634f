import { Command, InvalidArgumentError } from 'commander';
import packageJson from '../../package.json' with { type: 'json' };
import type { Policy } from '../policy/policy.ts';
import type { AuditFlags } from './audit-command.ts';
import type { CheckFlags } from './check-command.ts';
import type { NextFlags } from './next-command.ts';
import type { PlanFlags } from './plan-command.ts';
import type { RegistrationFlags } from './registration-command.ts';
import { addServeFlags, type ServeFlags } from './serve-flags.ts';
import {
  addInputFlags,
  addKubeconfigFlags,
  addSchemaFlags,
  createConfigOption,
  createNamespaceOption,
  createOutputOption,
  collectValues,
} from './flags.ts';
import { runWithPolicy } from './load-policy.ts';

/** Command modules are imported lazily, so that the startup time of `check` excludes the server's modules. */
export function createProgram(setExitCode: (exitCode: number) => void): Command {
  const program = new Command('capt-webhook')
    .description(packageJson.description)
    .version(packageJson.version)
    .exitOverride();
  const runPolicyCommand = async (flags: { config?: string }, command: (policy: Policy) => Promise<number>) =>
    setExitCode(await runWithPolicy(flags.config, command));

  addServeFlags(program.command('serve').description('run the webhook server')).action(
    async (flags: ServeFlags) => setExitCode(await (await import('./serve-command.ts')).runServe(flags)),
  );

  program
    .command('registration')
    .description('print the webhook configurations for a server outside the cluster')
    .requiredOption(
      '--url <url>',
      'base URL at which the API server calls the webhook server',
      parseWebhookUrl,
    )
    .option('--ca-file <file>', 'CA of the serving certificate; omit if the server runs with --cert-secret')
    .action(async (flags: RegistrationFlags) =>
      setExitCode((await import('./registration-command.ts')).runRegistration(flags)),
    );

  addInputFlags(program.command('check'))
    .description('validate manifests without a cluster')
    .argument('<path...>', 'files, directories, or - for standard input')
    .option('--strict', 'fail on warnings too')
    .addOption(createConfigOption())
    .addOption(createOutputOption('github', 'sarif'))
    .action((paths: string[], flags: CheckFlags) =>
      runPolicyCommand(flags, async (policy) =>
        (await import('./check-command.ts')).runCheck(paths, flags, policy),
      ),
    );

  addKubeconfigFlags(
    addSchemaFlags(program.command('plan')),
    'compare with the live Workspaces of this cluster',
  )
    .description('print the Workspaces that CAPT would create, and their diffs from the live Workspaces')
    .argument('[path...]', "files, directories, or - for standard input (default: the cluster's objects)")
    .addOption(
      createNamespaceOption(
        'namespace for objects without metadata.namespace, or the namespace to read from the cluster',
      ),
    )
    .option('--exclude <glob>', 'exclude matching files or directories (repeatable)', collectValues)
    .addOption(createConfigOption())
    .addOption(createOutputOption())
    .action((paths: string[], flags: PlanFlags) =>
      runPolicyCommand(flags, async (policy) =>
        (await import('./plan-command.ts')).runPlan(paths, flags, policy),
      ),
    );

  addKubeconfigFlags(program.command('audit'))
    .description('validate the objects in a cluster, and list template references')
    .addOption(createNamespaceOption('namespace to audit (default: all)'))
    .option('--strict', 'fail on warnings too')
    .addOption(createConfigOption())
    .addOption(createOutputOption())
    .action((flags: AuditFlags) =>
      runPolicyCommand(flags, async (policy) => (await import('./audit-command.ts')).runAudit(flags, policy)),
    );

  addKubeconfigFlags(addSchemaFlags(program.command('next')))
    .description('print the next version of an immutable CaptMachineTemplate')
    .argument('<name>', 'name of the CaptMachineTemplate')
    .option(
      '-f, --filename <path>',
      'read the template from a file, a directory or - instead of the cluster (repeatable)',
      collectValues,
    )
    .addOption(createNamespaceOption("the template's namespace"))
    .option('--set <field=value>', 'set a field under spec.template.spec (repeatable)', collectValues)
    .option('--unset <field>', 'remove a field (repeatable)', collectValues)
    .addOption(createConfigOption())
    .action((name: string, flags: NextFlags) =>
      runPolicyCommand(flags, async (policy) =>
        (await import('./next-command.ts')).runNext(name, flags, policy),
      ),
    );

  program
    .command('explain')
    .description('list the rules, or describe one rule')
    .argument('[rule]', 'rule id')
    .action(async (ruleId?: string) =>
      setExitCode((await import('./explain-command.ts')).runExplain(ruleId)),
    );

  return program;
}

/** Applies the API server's validation of `clientConfig.url`. */
function parseWebhookUrl(text: string): string {
  const url = URL.parse(text);
  if (url?.protocol !== 'https:' || url.search || url.hash || url.username || url.password) {
    throw new InvalidArgumentError('Expected an https URL with no user, query or fragment.');
  }
  return url.origin + url.pathname.replace(/\/+$/, '');
}
