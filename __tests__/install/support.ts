/** Installs winfleet as a stranger does, with the Node and npm of their machine. */
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import type { Sandbox } from "../../sandbox";
import { mustRun, run } from "../../sandbox/process";
import { Project } from "../../sandbox/project";
import { REPOSITORY } from "../../sandbox/tools";
import { scratch } from "../support/scratch";
import { succeeded } from "../support/succeeded";

/** The folders that put one Node and one npm first on PATH. */
export type Machine = string[];
export const THIS_NODE: Machine = [dirname(process.execPath)];

function pathOf(machine: Machine, rest = "") {
  const others = rest.split(delimiter).filter((entry) => !entry.startsWith(REPOSITORY + "/node_modules"));
  return [...machine, ...others].join(delimiter);
}

/** The working tree as a repository of its own, so that uncommitted changes are tested too. */
export async function sourceRepository({ env }: Sandbox) {
  const source = scratch();
  const { stdout } = await mustRun("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    cwd: REPOSITORY,
  });
  for (const file of stdout.split("\0").filter((name) => name && existsSync(join(REPOSITORY, name))))
    cpSync(join(REPOSITORY, file), join(source, file));
  await mustRun("sh", ["-c", "git init -q && git add -A && git commit -q -m source"], { cwd: source, env });
  return source;
}

export function emptyFolder() {
  const folder = join(scratch(), "my fleet");
  // Without this, npm would install into a folder above that happens to have a package.json.
  mkdirSync(join(folder, "node_modules"), { recursive: true });
  return folder;
}

/** Runs an npm command outside the sandbox, since it needs this machine's own way to the registry. */
export function npm(machine: Machine, cwd: string, commandLine: string) {
  const settings = { npm_config_prefer_offline: "true", npm_config_audit: "false", npm_config_fund: "false" };
  const env = { ...process.env, ...settings, PATH: pathOf(machine, process.env.PATH) };
  return run("sh", ["-ec", commandLine], { cwd, env });
}

/** The project in the sandbox. `npx` finds what was installed there, and never asks the registry. */
export function projectOn(machine: Machine, folder: string, { env }: Sandbox) {
  const offline = { npm_config_offline: "true", npm_config_update_notifier: "false" };
  return new Project(folder, {
    ...env,
    ...offline,
    PATH: pathOf(machine, env.PATH),
    AWS_REGION: "eu-west-1",
  });
}

export async function npx(project: Project, ...words: string[]) {
  return succeeded(await project.run("npx", words));
}

/** What a teammate or a workflow starts from. */
export async function cloneOf(project: Project) {
  const clone = join(scratch(), "clone");
  const script = 'git init -q && git add -A && git commit -q -m project && git clone -q . "$0"';
  succeeded(await project.run("sh", ["-c", script, clone]));
  return clone;
}

/** Deploys on a terminal and presses Enter at "Approve". `asked` is called before that. */
export async function deployWithApproval(project: Project, cli: string, stack: string, asked: () => void) {
  let seen = "";
  let pressing: NodeJS.Timeout | undefined;
  const result = await project.runOnTerminal("npx", [cli, "deploy", stack], {
    onOutput(text, child) {
      seen += text;
      if (/Creating\.\.\./.test(seen)) clearInterval(pressing);
      if (pressing || !seen.includes("Dismiss")) return;
      asked();
      // The prompt is drawn a moment before it listens for keys.
      pressing = setInterval(() => child.stdin!.write("\r"), 500);
    },
  });
  clearInterval(pressing);
  return succeeded(result);
}

/** The text of each stack under `outdir`, by name. */
export function stacksIn(project: Project, outdir = "cdktf.out") {
  const stacks = project.path(outdir, "stacks");
  return Object.fromEntries(
    readdirSync(stacks).map((name) => [name, readFileSync(join(stacks, name, "cdk.tf.json"), "utf8")]),
  );
}

export function hostsOf(sandbox: Sandbox, fleet: string) {
  return sandbox.aws.instances().filter(({ tags }) => tags["winfleet:fleet"] === fleet);
}
