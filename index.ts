/** The package's public interface. What is exported here keeps working in every later release, so each name is listed. */
import { allowInCdkTerrainStacks } from "./constructs/terraform/cdk-terrain";

allowInCdkTerrainStacks();

export { credentialVariables, type WorkspaceVariable } from "./config/bootstrap";
export type {
  DiskProps,
  DomainSettings,
  GroupProps,
  HostOverride,
  HostPermissions,
  HostProps,
  PermissionStatement,
  PortRule,
} from "./config/group-props";
export { loadConfig, parseConfig, selectDeployment } from "./config/load";
export { InputError } from "./config/problems";
export {
  AUTH_METHODS,
  CHANNEL_BINDINGS,
  EDITIONS,
  LANGUAGES,
  NETWORK_PROFILES,
  WINDOWS_VERSIONS,
} from "./config/types";
export type {
  AccessMode,
  AuthMethod,
  AwsSettings,
  ChannelBinding,
  Config,
  Deployment,
  DiskType,
  Edition,
  ExtraWorkspaceSettings,
  FleetPolicyArns,
  FleetSettings,
  GroupSettings,
  HcpDeployment,
  HcpSettings,
  Language,
  NetworkProfile,
  NetworkSettings,
  PrivateNetwork,
  SqlServer,
  VcsSettings,
  WindowsVersion,
  WinrmOptions,
  WinrmSettings,
} from "./config/types";

export { addStacks, synthesize } from "./stacks/app";
export { AwsOidcStack } from "./stacks/aws-oidc";
export type { DeploymentStackProps } from "./stacks/base";
export { BootstrapStack } from "./stacks/bootstrap";
export { WindowsFleetStack } from "./stacks/windows-fleet";

export { WindowsFleet, type WindowsFleetProps } from "./constructs/fleet/windows-fleet";
export { WindowsInstance, type WindowsInstanceProps } from "./constructs/fleet/windows-instance";
export type { HostAttributes, HostGroup } from "./constructs/group/host-group";
export {
  HcpOidcProvider,
  type HcpOidcProviderProps,
  type IHcpOidcProvider,
} from "./constructs/hcp/oidc-provider";
export { HcpRunRoles, type HcpRunRolesProps } from "./constructs/hcp/run-roles";
export {
  type ExistingHcpWorkspaceProps,
  HcpWorkspace,
  HcpWorkspaceBase,
  type HcpWorkspaceProps,
} from "./constructs/hcp/workspace";
export {
  fleetApplyStatements,
  fleetPlanStatements,
  type FleetScope,
  hostBoundaryStatements,
} from "./constructs/iam/fleet-permissions";
export type { PolicyStatement } from "./constructs/iam/policy";
export {
  type ExistingNetworkProps,
  FleetNetwork,
  type FleetNetworkProps,
  type IFleetNetwork,
} from "./constructs/network/fleet-network";
export { Connections, type IConnectable } from "./constructs/network/connections";
export { Port } from "./constructs/network/port";
export type { AccessProps } from "./constructs/props/host-props";

export { connectTcp, fetchCertificate, probeTcp, WinrmClient } from "./winrm";
export { type ErrorCode, FAULTS, isQuotaFault, type Layer, WinrmError } from "./winrm";
export type { Shell } from "./winrm";
export type {
  Auth,
  BasicAuth,
  CertificateAuth,
  ClientOptions,
  CommandResult,
  CreateSocket,
  EndpointOptions,
  Identity,
  KerberosAuth,
  Limits,
  NtlmAuth,
  Outcome,
  RunOptions,
  ServedCertificate,
  ShellOptions,
  Trust,
} from "./winrm";
