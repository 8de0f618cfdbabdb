import { z } from "zod";
import { normalizeCidr } from "../cidr";
import { GROUP_NAME } from "../names";
import { InputError } from "../problems";
import { normalizePublicKey } from "../public-key";
import { ACCESS_MODES, type FleetSettings, type NetworkSettings, PRIVATE_NETWORKS } from "../types";
import { awsId, cidr, flag, fromText, integer, list, named, oneOf, text } from "../values";
import { GROUP_KEYS, kmsKeyArn, tags } from "./group";
import { section, type TableOf } from "./table";
import { WINRM_KEYS } from "./winrm";

/** It is not the key's `default`, because the settings of an existing VPC must have no range. */
export const DEFAULT_CIDR = "10.86.0.0/16";

function proxyUrl(typed: string): string {
  if (typed.includes("@")) {
    throw new InputError(
      "holds a user name or password, which would end up in user data; let the proxy admit the hosts by address",
    );
  }
  return (typed.includes("://") ? typed : `http://${typed}`).toLowerCase().replace(/\/$/, "");
}

export const NETWORK_KEYS = {
  vpcId: { value: awsId("vpc"), about: "Your own VPC.", otherwise: "a new VPC with public subnets" },
  subnetIds: {
    value: list(awsId("subnet"), 50),
    about: "Subnets of that VPC.",
    otherwise: "required with `vpcId`",
  },
  private: {
    value: oneOf(PRIVATE_NETWORKS),
    about:
      "Put the hosts of the new VPC into private subnets, which reach AWS through a NAT gateway or through endpoints alone.",
    otherwise: "public subnets",
  },
  cidr: {
    value: text(
      /^[\d.]+\/(1[6-9]|2[0-4])$/,
      "an IPv4 range of /16 to /24, such as 10.86.0.0/16",
      normalizeCidr,
    ),
    about: "The range of the new VPC, from /16 to /24.",
    otherwise: `\`${DEFAULT_CIDR}\``,
  },
  zones: {
    value: integer(1, 6),
    about: "How many zones the new VPC uses.",
    otherwise: "every zone, or 2 with `private`",
  },
  publicIp: {
    value: flag,
    about: "Give new hosts a public address.",
    otherwise: "`true` in a new VPC without `private`, else `false`",
  },
  proxy: {
    value: text(/^http:\/\/[a-z0-9._-]+(:\d{1,5})?$/, "a URL such as http://proxy.example:3128", proxyUrl),
    about: "An HTTP proxy, without credentials, for the hosts' own calls to AWS.",
  },
  noProxy: {
    value: list(text(/^[\w.*:/-]+$/, "a host name or address"), 50),
    about: "Names that bypass the proxy.",
    default: [],
  },
} as const satisfies TableOf<NetworkSettings>;

export const FLEET_KEYS = {
  publicKey: {
    value: fromText(normalizePublicKey, z.string('needs the line that starts with "ssh-rsa"')),
    about: "The text of an RSA public key of 2048 bits or more, as OpenSSH, PEM or RFC 4716.",
    required: "ssh-rsa AAAA... (or keyName: <key pair>)",
    otherwise: "this or `keyName` is required",
    tokens: true,
  },
  keyName: {
    value: text(/^[ -~]{1,255}$/, "the name of an EC2 key pair"),
    about: "The name of an RSA key pair that EC2 already has.",
    tokens: true,
  },
  access: {
    value: oneOf(ACCESS_MODES),
    about:
      "How clients reach WinRM. With `ssm` they come through Session Manager, and WinRM gets no inbound rule.",
    default: "direct",
  },
  allowFrom: {
    value: list(cidr, 200),
    about: "CIDRs that may reach WinRM.",
    otherwise: "required for `direct` groups without their own",
    tokens: true,
  },
  allowFromAnywhere: {
    value: flag,
    about:
      "Allow a source as wide as the internet, in `allowFrom` and in `ports`. That means wider than /8, or /16 for IPv6.",
    default: false,
  },
  tags: { value: tags, about: "Tags for everything that the fleet makes.", tokens: true, parsesTokens: true },
  kmsKeyId: {
    value: kmsKeyArn,
    about: "The ARN of the KMS key of every disk.",
    otherwise: "the account's default key for EBS",
    tokens: true,
  },
  network: { value: section(NETWORK_KEYS), about: "Where the hosts are." },
  winrm: { value: section(WINRM_KEYS), about: "WinRM settings of every group." },
  groups: {
    value: named(GROUP_NAME, "up to 32 letters, digits, - and _, with a letter first", section(GROUP_KEYS)),
    about: "Groups of hosts, by name. `{}` is a fleet without hosts.",
    required: "{ app: {} }",
  },
} as const satisfies TableOf<FleetSettings>;
