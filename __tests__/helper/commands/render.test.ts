import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { REPOSITORY } from "../../../sandbox/tools";
import { specializeCommands } from "../../../sandbox/windows/disk";
import { decodeSetup } from "../../../windows";
import { winfleetIn } from "../../support/in-process";
import { scratch } from "../../support/scratch";

const folder = scratch("winfleet render ");
const utf16 = (text: string) => Buffer.from(`\uFEFF${text}`, "utf16le");
const render = (...args: string[]) => renderIn(folder, args);
const renderIn = (cwd: string, args: string[]) => winfleetIn(cwd, ["render", ...args]);

beforeAll(() => {
  copyFileSync(join(REPOSITORY, "examples", "configs", "team.yaml"), join(folder, "team.yaml"));
  writeFileSync(join(folder, "own.ps1"), utf16("'日本語'\r\n"));
  writeFileSync(
    join(folder, "winfleet.yaml"),
    "name: a\naws: { region: eu-west-1, accountId: '123456789012' }\nfleet: { keyName: k, allowFrom: [203.0.113.0/24], groups: { app: { script: own.ps1 } } }\n",
  );
});

test("script has the only group's script and allowFrom", async () => {
  const { code, stdout, stderr } = await render("script");
  expect([code, stderr]).toEqual([0, ""]);
  expect(decodeSetup(stdout)).toMatchObject({
    userScript: "'日本語'\n",
    settings: { allowFrom: ["203.0.113.0/24"] },
  });
});

test("a group's own allowFrom wins, and having none is said", async () => {
  writeFileSync(
    join(folder, "closed.yaml"),
    "name: a\naws: { region: eu-west-1, accountId: '123456789012' }\nfleet: { keyName: k, access: ssm, groups: { db: {}, app: { access: direct, allowFrom: [10.1.0.0/16] } } }\n",
  );
  const app = await render("script", "--config", "closed.yaml", "--group", "app");
  const db = await render("script", "--config", "closed.yaml", "--group", "db");
  expect([decodeSetup(app.stdout).settings.allowFrom, app.stderr]).toEqual([["10.1.0.0/16"], ""]);
  expect(db.stderr).toMatch(/own subnet alone.*--allow-from/);
});

test("user-data has the named group's settings, and its warning goes to stderr", async () => {
  const { stdout, stderr } = await render("user-data", "--config", "team.yaml", "--group", "legacy");
  expect(stdout).toMatch(/^<powershell>\n.*<\/powershell>\n$/s);
  expect(decodeSetup(stdout)?.settings).toEqual({
    winrm: expect.objectContaining({ allowUnencrypted: true }),
  });
  expect(stderr).toMatch(/^warning: winrm\.allowUnencrypted/);
});

test("with several groups and no --group, it says that it uses fleet.winrm", async () => {
  const { stdout, stderr } = await render("unattend", "--config", "team.yaml");
  expect(specializeCommands(stdout).at(-1)).toContain("powershell.exe");
  expect(stderr).toMatch(/fleet\.winrm.*web, batch, legacy/);
});

test("--merge reads UTF-16, may write over its input, and changes nothing the second time", async () => {
  const xml =
    '<?xml version="1.0" encoding="UTF-16"?>\r\n<unattend xmlns="urn:schemas-microsoft-com:unattend"><!-- 日本語 --></unattend>';
  writeFileSync(join(folder, "answers.xml"), utf16(xml));
  expect(await render("unattend", "--merge", "answers.xml", "--output", "answers.xml")).toMatchObject({
    code: 0,
    output: "",
  });
  const merged = readFileSync(join(folder, "answers.xml"), "utf8");
  expect(merged).toMatch(/^<\?xml version="1.0" encoding="utf-8"\?>\r\n.*日本語/);
  expect((await render("unattend", "--merge", "answers.xml")).stdout).toBe(merged);
});

test("without a config it uses the defaults and the flags, and warns of the file's own WinRM commands", async () => {
  const empty = scratch();
  writeFileSync(
    join(empty, "a.xml"),
    '<unattend xmlns="urn:schemas-microsoft-com:unattend"><settings pass="specialize"/>\n<CommandLine>winrm qc -p:hunter2</CommandLine></unattend>',
  );
  const flags = ["--allow-from", "10.0.0.0/8, 192.0.2.1", "--script", join(folder, "own.ps1")];
  const { stderr } = await renderIn(empty, ["unattend", "--merge", "a.xml", "-o", "a.xml", ...flags]);
  const merged = readFileSync(join(empty, "a.xml"), "utf8");
  const line = merged.split("\n").findIndex((text) => text.includes("winrm qc")) + 1;
  expect(stderr).toMatch(new RegExp(`^There is no winfleet.yaml.*\nwarning: a.xml:${line}: .*\n.*Packer`));
  expect(stderr).not.toContain("hunter2");
  const installer = specializeCommands(merged).map((command) => / echo (.*)"$/.exec(command)?.[1]);
  expect(decodeSetup(installer.join("\n"))).toMatchObject({
    userScript: "'日本語'\n",
    settings: { allowFrom: ["10.0.0.0/8", "192.0.2.1/32"], winrm: { https: true, auth: ["ntlm"] } },
  });
});

test.each([
  [["script", "--config", "gone.yaml"], "gone.yaml does not exist"],
  [["script", "--allow-from", "0.0.0.0/0"], "opens WinRM to the internet"],
  [["script", "--group", "db"], "--group db is not in the config; use one of: app"],
  [["script", "--merge", "a.xml"], "goes only with"],
  [["unattend", "--merge", "own.ps1", "-o", "own.ps1"], "own.ps1:"],
  [["script", "-o", "."], "is a folder or a device"],
])("%j is refused, and no file changes", async (args, message) => {
  const files = () => readdirSync(folder).map((name) => readFileSync(join(folder, name)));
  const before = files();
  expect(await render(...args)).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
  expect(files()).toEqual(before);
});
