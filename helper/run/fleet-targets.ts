/** The fleet's hosts as targets. */
import { InputError } from "../../config/problems";
import { clientIdentity } from "../credentials/client-key";
import { Failure, messageOf } from "../failure";
import { noInstance } from "../hosts/fleet";
import { newestOf } from "../hosts/host";
import { routeTo } from "../hosts/route";
import type { Fleet, Host } from "../hosts/types";
import { progress } from "../terminal";
import { endpointOf, explain, releaseEndpoint, usesPassword } from "./endpoint";
import type { Target } from "./target";

export function targetOf(fleet: Fleet, host: Host): Target {
  return {
    name: host.name,
    instanceId: host.instanceId,
    endpoint: (signal) => endpointOf(fleet, host, signal),
    release: () => releaseEndpoint(fleet, host),
    explain: (error) => explain(error, host, fleet),
    refreshed: async () => targetOf(fleet, (await fleet.find(host.instanceId)).hosts[0] ?? host),
  };
}

/** A missing key or flag is refused before anything has run anywhere. */
function checkInput(fleet: Fleet, hosts: readonly Host[]): void {
  const certificateGroups = new Set<string>();
  for (const host of hosts) {
    try {
      const { auth } = routeTo(fleet, host, "helper");
      if (usesPassword(fleet, auth)) fleet.checkKeys();
      else if (auth === "certificate" && !certificateGroups.has(host.group)) {
        certificateGroups.add(host.group);
        clientIdentity(fleet, host);
      }
    } catch (error) {
      if (error instanceof InputError) throw error;
    }
  }
}

export async function fleetTargets(fleet: Fleet, pattern: string): Promise<Target[]> {
  const found = await fleet.find(pattern);
  const hosts = newestOf(found.hosts, progress);
  checkInput(fleet, hosts);
  const endpoint = (): Promise<never> => Promise.reject(new Failure(noInstance(fleet.deployment)));
  return [
    ...hosts.map((host) => targetOf(fleet, host)),
    ...found.missing.map((name) => ({ name, instanceId: null, endpoint, explain: messageOf })),
  ];
}
