/** The flags that name a command's hosts, and the hosts that they name. AWS's SDK is loaded only for the fleet. */
import { createRequire } from "node:module";
import type { Command } from "commander";
import { InputError } from "../../config/problems";
import { INVENTORY_OPTIONS, type InventoryOptions, withInventoryOptions } from "../ansible/resolve/options";
import { type ConnectionOptions, FLEET_OPTIONS, withConnectionOptions } from "../hosts/options";
import { loadDeployment, withConfigOptions } from "../options";
import type { Target } from "./target";

const load = createRequire(__filename);

export interface TargetOptions extends ConnectionOptions, InventoryOptions {}

interface Targets {
  readonly targets: readonly Target[];
  /** Ends the sessions that are left, such as one that was just starting at Ctrl-C. */
  readonly close?: () => Promise<void>;
}

/** A flag that would be ignored is refused, lest the command reach other hosts than were meant. */
function refuseStrayFlags(command: Command): void {
  const { inventory } = command.opts<TargetOptions>();
  const [used, others]: [readonly string[], readonly string[]] = inventory
    ? [INVENTORY_OPTIONS, FLEET_OPTIONS]
    : [FLEET_OPTIONS, INVENTORY_OPTIONS];
  const stray = command.options.find((option) => {
    const name = option.attributeName();
    return others.includes(name) && !used.includes(name) && command.getOptionValueSource(name) === "cli";
  });
  if (stray)
    throw new InputError(`${stray.long} has no effect ${inventory ? "with" : "without"} -i; leave it out`);
}

export function withTargetOptions(command: Command): Command {
  return withInventoryOptions(withConfigOptions(withConnectionOptions(command))).hook(
    "preAction",
    refuseStrayFlags,
  );
}

function loadFleetConfig(options: TargetOptions): ReturnType<typeof loadDeployment> {
  try {
    return loadDeployment(options);
  } catch (error) {
    if (!(error instanceof InputError) || !error.message.includes("winfleet init")) throw error;
    throw new InputError(`${error.message}\nOther hosts need no config: give -i <Ansible inventory>.`);
  }
}

export async function findTargets(
  pattern: string,
  options: TargetOptions,
  signal: AbortSignal,
): Promise<Targets> {
  if (options.inventory) {
    const { inventoryTargets } = load("./inventory-targets") as typeof import("./inventory-targets");
    return { targets: await inventoryTargets(pattern, options, signal) };
  }
  const loaded = loadFleetConfig(options);
  const { openFleet } = load("../hosts/fleet") as typeof import("../hosts/fleet");
  const { fleetTargets } = load("./fleet-targets") as typeof import("./fleet-targets");
  const fleet = await openFleet(loaded, options, signal);
  return { targets: await fleetTargets(fleet, pattern), close: () => fleet.close() };
}
