/** Whether a stack's local state can be trusted. Terraform takes an empty file for "nothing is deployed". */
import { existsSync, readFileSync } from "node:fs";

/** The context key with which `status` and `recover` synthesize a project whose state is damaged. */
export const SKIP_STATE_CHECK = "winfleet:skipStateCheck";

/** `lost`: there is no file, and its backup lists resources. */
export type StateHealth = "sound" | "missing" | "lost" | "empty" | "damaged";

/** How many resources the file lists, or undefined if it is no state. */
function resourcesIn(text: string): number | undefined {
  try {
    const { version, resources } = JSON.parse(text) as { version?: unknown; resources?: unknown };
    return typeof version === "number" && Array.isArray(resources) ? resources.length : undefined;
  } catch {
    return undefined;
  }
}

export function backupOf(stateFile: string): string {
  return `${stateFile}.backup`;
}

/** Undefined for a file that a running Terraform has locked, as it does on Windows. */
function readUnlessLocked(file: string): string | undefined {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EBUSY") return undefined;
    throw error;
  }
}

export function listsResources(file: string): boolean {
  return existsSync(file) && Boolean(resourcesIn(readUnlessLocked(file) ?? ""));
}

interface StoredResource {
  readonly mode?: string;
  readonly type?: string;
  readonly instances?: readonly { readonly attributes?: { readonly arn?: string } }[];
}

/** Where a sound state's hosts, disks and network are, each place as `account/region`. */
export function placesIn(file: string): string[] {
  const { resources = [] } = JSON.parse(readUnlessLocked(file) ?? "{}") as { resources?: StoredResource[] };
  const places = resources
    .filter(({ mode, type = "" }) => mode === "managed" && /^aws_(instance|ebs_volume|vpc)$/.test(type))
    .flatMap(({ instances = [] }) => instances)
    .map(({ attributes }) => /^arn:[^:]+:ec2:([^:]+):(\d+):/.exec(attributes?.arn ?? ""))
    .flatMap((found) => (found ? `${found[2]}/${found[1]}` : []));
  return [...new Set(places)];
}

export function stateHealth(file: string): StateHealth {
  if (!existsSync(file)) return listsResources(backupOf(file)) ? "lost" : "missing";
  const text = readUnlessLocked(file);
  if (text === undefined) return "sound";
  if (text.trim() === "") return "empty";
  return resourcesIn(text) === undefined ? "damaged" : "sound";
}

const FAULTS: Partial<Record<StateHealth, string>> = {
  lost: "is gone while its backup lists resources",
  empty: "is empty",
  damaged: "is damaged",
};

/** Words to follow the file's name, if something is wrong with it. */
export function stateFault(health: StateHealth): string | undefined {
  return FAULTS[health];
}

export function recoverCommand({ environment }: { readonly environment?: string }): string {
  return environment ? `winfleet recover --env ${environment}` : "winfleet recover";
}
