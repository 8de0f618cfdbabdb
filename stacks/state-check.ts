/** cdktf synthesizes before every deploy and destroy, which makes this the last moment before Terraform opens the state. */
import { Annotations } from "cdktf";
import type { Construct } from "constructs";
import { hasHcp, type StackKind, stackName, stateFileName } from "../config/names";
import { InputError } from "../config/problems";
import {
  listsResources,
  placesIn,
  recoverCommand,
  SKIP_STATE_CHECK,
  stateFault,
  stateHealth,
} from "../config/state-file";
import type { Deployment } from "../config/types";

/** This cannot be an error, because the bootstrap must be deployed first. The fleet's plan refuses to launch its hosts again. */
function warnOfFormerState(scope: Construct, deployment: Deployment, file: string): void {
  if (!listsResources(file)) return;
  Annotations.of(scope).addWarning(
    `The fleet's state is still in ${file}. Deploy ${stackName(deployment, "bootstrap")}, then run "${recoverCommand(deployment)}" to move it into HCP Terraform. Do not use --migrate-state.`,
  );
}

/** In another account or region the plan's own guards see no host, and would let the fleet be forgotten or rebuilt. */
function refuseMove({ aws }: Deployment, file: string): void {
  const places = placesIn(file);
  const configured = `${aws.accountId}/${aws.region}`;
  if (places.length === 0 || places.includes(configured)) return;
  throw new InputError(
    `${file} holds a fleet in ${places.join(", ")}, and the config now names ${configured}. Hosts cannot move, so nothing was changed. Restore the config. To move, destroy the fleet with the old config first, or choose another "name".`,
  );
}

/** cdktf does not tell the app which stack is meant, so one bad state stops them all. */
export function checkLocalState(scope: Construct, deployment: Deployment, kind: StackKind): void {
  if (kind === "aws-oidc") return;
  const file = stateFileName(deployment, kind);
  const health = stateHealth(file);
  // This holds for `recover` too, which would write a state for the wrong place.
  if (kind === "windows-fleet" && health === "sound") refuseMove(deployment, file);
  if (scope.node.tryGetContext(SKIP_STATE_CHECK)) return;
  if (kind === "windows-fleet" && hasHcp(deployment)) return warnOfFormerState(scope, deployment, file);
  const fault = stateFault(health);
  // A bootstrap without a state adopts what it finds.
  if (!fault || (kind === "bootstrap" && health === "lost")) return;
  throw new InputError(
    `${file} ${fault}, so Terraform does not know what ${stackName(deployment, kind)} has made. Nothing was changed. If a deploy is running, wait for it. Otherwise run "${recoverCommand(deployment)}".`,
  );
}
