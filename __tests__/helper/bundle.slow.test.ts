/** Every slow test runs the bundle. These are about what is kept between two starts, and what those never load. */
import { createHash } from "node:crypto";
import {
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { serve } from "../../sandbox/loopback";
import { run } from "../../sandbox/process";
import { REPOSITORY } from "../../sandbox/tools";
import { scratch } from "../support/scratch";
import { configText } from "./hosts/records";

/** A checkout whose helper only prints a word. */
function checkout() {
  const root = scratch();
  for (const folder of ["config", "windows", "winrm", "tunnel", "helper"]) mkdirSync(join(root, folder));
  for (const path of ["bin", "scripts", "package.json", "tsconfig.json"])
    cpSync(join(REPOSITORY, path), join(root, path), { recursive: true });
  // A copy, since the bundles go beside this package.
  cpSync(dirname(require.resolve("esbuild/package.json")), join(root, "node_modules/esbuild"), {
    recursive: true,
  });
  symlinkSync(join(REPOSITORY, "node_modules/@esbuild"), join(root, "node_modules/@esbuild"));
  const kept = (ending) => {
    const folder = join(root, "node_modules/.cache/winfleet");
    return readdirSync(folder).flatMap((name) => (name.endsWith(ending) ? join(folder, name) : []));
  };
  return {
    kept,
    write: (code) => writeFileSync(join(root, "helper/main.ts"), `export function main() { ${code} }`),
    start: () => run(process.execPath, [join(root, "bin/winfleet.js"), "exec"], { env: {} }),
  };
}

test("a checkout never runs old code", async () => {
  const { write, start } = checkout();
  for (const word of ["one", "two"]) {
    write(`console.log("${word}")`);
    expect(await start()).toMatchObject({ code: 0, stdout: `${word}\n` });
  }
  write("console.log(");
  expect(await start()).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("main.ts") });
  write('createRequire(__filename).call(null, "./lazy")');
  expect(await start()).toMatchObject({ code: 1, stderr: expect.stringContaining("cannot be bundled") });
});

test("compiled code is kept, replaced when it is damaged, and not used for another text of the same length", async () => {
  const { write, start, kept } = checkout();
  write('console.log("one")');
  await start();
  const [[bundle], [cache]] = [kept(".js"), kept(".cache")];
  writeFileSync(cache, "damaged");
  expect(await start()).toMatchObject({ code: 0, output: "one\n" });
  expect(readFileSync(cache, "latin1")).toContain("one");

  writeFileSync(bundle, readFileSync(bundle, "utf8").replace('"one"', '"two"'));
  utimesSync(bundle, 1, 1);
  expect(await start()).toMatchObject({ code: 0, output: "two\n" });
});

const LATER = "2999-01-01T00:00:00Z";
const ROLE = "role_arn = arn:aws:iam::123456789012:role/a";
const START_URL = "https://sso.invalid/start";

test.each([
  [
    "AssumeRole",
    `${ROLE}\nsource_profile = keys\n[profile keys]\naws_access_key_id = a\naws_secret_access_key = b`,
  ],
  ["AssumeRoleWithWebIdentity", `${ROLE}\nweb_identity_token_file = process.json`],
  ["Process", "credential_process = /bin/cat process.json"],
  [
    "Sso",
    `sso_session = s\nsso_account_id = 123456789012\nsso_role_name = a\n[sso-session s]\nsso_region = us-east-1\nsso_start_url = ${START_URL}`,
  ],
])("the bundle has the SDK's credential source %s", async (source, profile) => {
  const home = scratch();
  const tokens = join(home, ".aws/sso/cache");
  mkdirSync(tokens, { recursive: true });
  const token = JSON.stringify({ accessToken: "t", expiresAt: LATER });
  writeFileSync(join(tokens, `${createHash("sha1").update("s").digest("hex")}.json`), token);
  writeFileSync(join(home, ".aws/config"), `[default]\n${profile}\n`);
  writeFileSync(
    join(home, "process.json"),
    '{"Version": 1, "AccessKeyId": "Process", "SecretAccessKey": "s"}',
  );
  writeFileSync(join(home, "winfleet.yaml"), configText("lab", { web: {} }));
  // Each source gives a key of its own name, and STS gives that back as the account.
  const aws = await serve(({ headers }, body, response) => {
    const action = new URLSearchParams(String(body)).get("Action");
    const roleCredentials = {
      accessKeyId: "Sso",
      secretAccessKey: "s",
      sessionToken: "t",
      expiration: Date.parse(LATER),
    };
    if (!action) return void response.end(JSON.stringify({ roleCredentials }));
    const result =
      action === "GetCallerIdentity"
        ? `<Account>${/Credential=(\w+)/.exec(headers.authorization ?? "")?.[1]}</Account>`
        : `<Credentials><AccessKeyId>${action}</AccessKeyId><SecretAccessKey>s</SecretAccessKey></Credentials>`;
    response.end(`<${action}Response><${action}Result>${result}</${action}Result></${action}Response>`);
  });
  const env = { HOME: home, AWS_ENDPOINT_URL: aws.url, AWS_EC2_METADATA_DISABLED: "true" };
  const args = [join(REPOSITORY, "bin/winfleet.js"), "password", "web-1"];
  const { stderr } = await run(process.execPath, args, { cwd: home, env }).finally(() => aws.stop());
  expect(stderr).toContain(`but account ${source} owns`);
});
