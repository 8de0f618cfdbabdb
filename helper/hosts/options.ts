/** The options of every command that connects to hosts. */
import { type Command, InvalidArgumentError, Option } from "commander";
import { InputError } from "../../config/problems";
import { ACCESS_MODES, type AccessMode, AUTH_METHODS, type AuthMethod } from "../../config/types";
import type { ConfigOptions } from "../options";

export interface PasswordOptions extends ConfigOptions {
  readonly privateKey?: readonly string[];
  readonly passwordCommand?: string;
}

export interface ConnectionOptions extends PasswordOptions {
  readonly via?: AccessMode;
  readonly address?: "public" | "private";
  /** Empty means direct, like none. */
  readonly proxy?: string;
  readonly auth?: AuthMethod;
  readonly user?: string;
  readonly clientKey?: string;
}

/** The flags that say which fleet is meant, and how its hosts are reached. */
export const FLEET_OPTIONS: readonly (keyof ConnectionOptions)[] = [
  "config",
  "env",
  "via",
  "address",
  "proxy",
  "auth",
  "user",
  "clientKey",
  "privateKey",
  "passwordCommand",
];

/** Stands in for --proxy, to keep a proxy's password off the command line. */
export const PROXY_VARIABLE = "WINFLEET_PROXY";
export const PATTERN_HELP =
  "hosts, groups or instance ids, with commas between; * is a wildcard, ! leaves out";

/** Throws InputError, since commander's own error would repeat a URL that may hold a password. */
function proxyUrl(text: string): string {
  if (text === "") return text;
  const url = text.includes("://") ? text : `http://${text}`;
  if (URL.canParse(url) && new URL(url).protocol === "http:") return url;
  throw new InputError("--proxy needs the URL of an HTTP proxy, such as http://proxy.example.com:3128");
}

/** Reads 90, 90s, 1.5m or 2h as milliseconds. */
export function duration(text: string): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?)(s|m|h)?$/i.exec(text.trim()) ?? [];
  const seconds = Number(amount) * 60 ** "smh".indexOf(unit?.toLowerCase() ?? "s");
  if (seconds > 0 && seconds <= 24 * 3600) return Math.ceil(seconds * 1000);
  throw new InvalidArgumentError("Give a time of up to 24h, such as 90s or 30m.");
}

export function timeOption(flags: string, help: string, preset: string): Option {
  return new Option(flags, help).argParser(duration).default(duration(preset), preset);
}

export function someText(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It is empty; give a value, or leave the flag out.");
  return text;
}

export function withPasswordOptions(command: Command): Command {
  return command
    .option(
      "--private-key <file>",
      "decrypts the password; repeat it for several (default: WINFLEET_PRIVATE_KEY, else winfleet*.pem beside the config)",
      (file: string, earlier: readonly string[] = []) => [...earlier, someText(file)],
    )
    .option("--password-command <command>", "prints the password of the host in WINFLEET_HOST", someText);
}

export function withConnectionOptions(command: Command): Command {
  const address = new Option(
    "--address <kind>",
    "the address to connect to (default: public, if the host has one)",
  );
  const via = new Option(
    "--via <route>",
    "ssm is a tunnel through Session Manager (default: the group's access)",
  );
  const auth = new Option(
    "--auth <method>",
    "how to log in (default: the best that the config and the host allow)",
  );
  const proxy = new Option(
    "--proxy <url>",
    "reach hosts through this HTTP proxy; HTTPS_PROXY is never used for them",
  );
  command
    .addOption(via.choices(ACCESS_MODES))
    .addOption(address.choices(["public", "private"]))
    .addOption(proxy.env(PROXY_VARIABLE).argParser(proxyUrl))
    .addOption(auth.choices(AUTH_METHODS))
    .option("--user <name>", "the account to log in as (default: the built-in administrator)", someText)
    .option(
      "--client-key <file>",
      "the private key of winrm.clientCertificate, for certificate auth",
      someText,
    );
  return withPasswordOptions(command);
}
