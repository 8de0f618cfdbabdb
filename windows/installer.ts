/** The one installer, and its forms that are whole in themselves. */
import { InputError } from "../config/problems";
import { type Encoding, toBase89 } from "./encoding";
import { pack, type Payload, payloadOf } from "./payload";
import { type Economy, type Form, readScript, shortScript, SPARE_PARTS } from "./source";
import type { HostSetup } from "./types";

/** Stands in user data for the host's Elastic IP, which is attached only after the launch. */
export const ADDRESS_SLOT = "@@ELASTIC-IP@@";
/** Stands in user data for the host's name in its fleet, such as web-1. */
export const HOST_SLOT = "@@HOST@@";
/** EC2's limit, before base64. */
export const USER_DATA_LIMIT = 16384;

/** What the slots can grow by: to the longest address, and to a name of 40 characters. */
const SLOT_GROWTH = 15 + 40 - ADDRESS_SLOT.length - HOST_SLOT.length;
/** Each line has to fit into one command of an answer file. */
const PAYLOAD_LINE = /.{1,210}/g;

/** How the installer came to a host. core/start.ps1 says what each does. */
export type Carrier = "first-boot" | "update" | "install" | "specialize";

export function payloadLines(packed: Buffer): string[] {
  return ["$payload='", ...(packed.toString("base64").match(PAYLOAD_LINE) ?? []), "'"];
}

export function installer(carrier: Carrier, payload: Payload, encoding?: Encoding): string {
  return installerOfPacked(carrier, pack(payload), encoding);
}

export function installerOfPacked(carrier: Carrier, packed: Buffer, encoding: Encoding = "base64"): string {
  const [address, host] = carrier === "first-boot" ? [ADDRESS_SLOT, HOST_SLOT] : ["", ""];
  return [
    "# winfleet host set-up",
    `$carrier='${carrier}'`,
    `$address='${address}';$hostName='${host}'`,
    ...(encoding === "base64" ? payloadLines(packed) : [`$payload='${toBase89(packed)}'`]),
    readScript(encoding),
    readScript("unpack"),
    "",
  ].join("\n");
}

/** A .ps1 file for an administrator to run on any Windows Server. */
export function renderInstaller(setup: HostSetup): string {
  return installer("install", payloadOf(setup));
}

/** The installer for an answer file. It keeps the steps that the settings do not use only if there is room for them. */
export function specializeLines(setup: HostSetup, maxLines: number): string[] {
  const lines = (undoing: boolean): string[] => {
    const script = shortScript("answer-file", setup, { undoing, without: [] });
    return installer("specialize", { ...payloadOf(setup), setupScript: script })
      .trimEnd()
      .split("\n");
  };
  const roomy = lines(true);
  return roomy.length <= maxLines ? roomy : lines(false);
}

export interface UserData {
  readonly text: string;
  /** At its largest, with the slots filled in. */
  readonly size: number;
  /** What it goes without, for lack of room. */
  readonly lacks: readonly string[];
}

/** From the roomiest form of user data to the smallest. */
const ECONOMIES: readonly (Economy & { readonly encoding: Encoding })[] = [
  { undoing: true, without: [], encoding: "base64" },
  { undoing: false, without: [], encoding: "base64" },
  { undoing: false, without: [], encoding: "base89" },
  ...Object.keys(SPARE_PARTS).map((_, index, files) => ({
    undoing: false,
    without: files.slice(0, index + 1),
    encoding: "base89" as const,
  })),
];

/** The first form that fits into EC2's limit, or else the smallest. */
export function fittedUserData(
  form: Form,
  setup: HostSetup,
  carried: Omit<Payload, "setupScript">,
): UserData {
  // Base 89 takes a time that grows with the square, so it is not tried on what cannot fit anyway.
  const hopeless = pack({ ...carried, setupScript: "" }).length > USER_DATA_LIMIT;
  let fitted: UserData = { text: "", size: Infinity, lacks: [] };
  for (const { encoding, ...economy } of ECONOMIES) {
    // Its fetch is a signed call.
    if (form === "first-stage" && economy.without.includes("core/aws")) break;
    const payload = { ...carried, setupScript: shortScript(form, setup, economy) };
    const text = `<powershell>\n${installer("first-boot", payload, hopeless ? "base64" : encoding)}</powershell>\n`;
    const lacks = Object.values(SPARE_PARTS).slice(0, economy.without.length);
    fitted = { text, size: text.length + SLOT_GROWTH, lacks };
    if (fitted.size <= USER_DATA_LIMIT) break;
  }
  return fitted;
}

export function tooManyCertificates({ size }: UserData): InputError {
  return new InputError(
    `the set-up and its certificates take ${size} bytes of user data, and EC2's limit is ${USER_DATA_LIMIT}; give fewer certificates`,
  );
}

/** User data that fetches nothing, for a host outside a fleet. */
export function wholeUserData(setup: HostSetup): UserData {
  const fitted = fittedUserData("user-data", setup, payloadOf(setup));
  if (fitted.size <= USER_DATA_LIMIT) return fitted;
  const own = fittedUserData("user-data", setup, { ...payloadOf(setup), userScript: "" });
  if (own.size > USER_DATA_LIMIT) throw tooManyCertificates(own);
  throw new InputError(
    `user data has ${fitted.size} bytes and EC2's limit is ${USER_DATA_LIMIT}: script is ${fitted.size - USER_DATA_LIMIT} too long ` +
      `once compressed (it has ${Buffer.byteLength(setup.script ?? "")} before); shorten script, or move its work to Ansible`,
  );
}

export function renderUserData(setup: HostSetup): string {
  return wholeUserData(setup).text;
}
