import {
  Annotations,
  type DataTerraformRemoteState,
  TerraformBackend,
  type TerraformStack,
  TerraformVariable,
} from "cdktf";
import { bootstrapTarget, howToDeploy } from "../config/bootstrap";
import { BOOTSTRAP_VARIABLE, bootstrapStamp, stackName, workspaceName } from "../config/names";
import { deployCli } from "../config/project-manifest";
import type { HcpDeployment, HcpSettings } from "../config/types";
import { requireGranted } from "./granted";

/** A `cloud` block. cdktf's own CloudBackend runs `terraform version` during synthesis, which must need no tools. */
class HcpBackend extends TerraformBackend {
  constructor(
    stack: TerraformStack,
    private readonly hcp: HcpSettings,
    private readonly workspace: string,
  ) {
    super(stack, "backend", "cloud");
  }

  override toTerraform(): object {
    const { hostname, organization } = this.hcp;
    return { terraform: { cloud: { hostname, organization, workspaces: { name: this.workspace } } } };
  }

  override toHclTerraform(): object {
    const { hostname, organization } = this.hcp;
    const workspaces = {
      value: { name: this.workspace },
      isBlock: true,
      type: "map",
      storageClassType: "stringmap",
    };
    return { terraform: { cloud: { hostname, organization, workspaces } } };
  }

  override toMetadata(): object {
    return { backend: "cloud" };
  }

  override getRemoteStateDataSource(): DataTerraformRemoteState {
    throw new Error(
      "winfleet's stacks cannot be referred to from another stack; derive the name from the config",
    );
  }
}

/**
 * Runs the stack in its HCP workspace, and stops a run that comes before `bootstrap` with a message that says so.
 * A run of the fleet also stops when it comes before the `aws-oidc` that it needs.
 * Returns the value for the AWS provider's `allowed_account_ids`. It depends on that check, so that the
 * provider does not start and bury the message under one about missing credentials.
 */
export function runInHcp(
  stack: TerraformStack,
  deployment: HcpDeployment,
  kind: "aws-oidc" | "windows-fleet",
): string {
  new HcpBackend(stack, deployment.hcp, workspaceName(deployment, kind));
  const reference = `var.${BOOTSTRAP_VARIABLE}`;
  const deploy = (other: "aws-oidc" | "bootstrap"): string =>
    `${deployCli()} deploy ${stackName(deployment, other)}`;
  const variable = new TerraformVariable(stack, BOOTSTRAP_VARIABLE, {
    type: "string",
    default: "",
    description: "The account and region for which bootstrap set up this workspace.",
  });
  variable.addValidation({
    condition: `\${${reference} != ""}`,
    errorMessage: `This workspace has no AWS credentials yet. Run "${deploy("bootstrap")}" first; it takes over this workspace.`,
  });
  const { trust, fleet } = bootstrapTarget(deployment);
  // The app is told neither the verb nor the stack, so these notes show at every command.
  if (kind === "aws-oidc" && trust.byOperator) {
    Annotations.of(stack).addInfo(
      `HCP Terraform can only plan ${trust.stack} (hcp.trustAppliedBy: operator). To apply it, ${howToDeploy(trust)}.`,
    );
  }
  if (kind === "windows-fleet") {
    variable.addValidation({
      condition: `\${contains(["", "${bootstrapStamp(deployment)}"], ${reference})}`,
      errorMessage: `This workspace was set up for another account or region, and hosts cannot move. Restore the config; or destroy the fleet with the old one, then run "${deploy("aws-oidc")}" and "${deploy("bootstrap")}".`,
    });
    requireGranted(stack, deployment);
    if (fleet.vcs) {
      Annotations.of(stack).addInfo(
        `${fleet.stack} is deployed by merging (hcp.fleetWorkflow: vcs), so HCP refuses a deploy or destroy from here. To deploy it, ${howToDeploy(fleet)}.`,
      );
    }
  }
  return `\${${reference} == "" ? "" : "${deployment.aws.accountId}"}`;
}
