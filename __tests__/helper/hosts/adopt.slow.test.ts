import { readFileSync } from "node:fs";
import { join } from "node:path";
import { startSandbox } from "../../../sandbox";
import { newKeyPair } from "../../../sandbox/project";
import { REPOSITORY } from "../../../sandbox/tools";
import { succeeded } from "../../support/succeeded";

const PAGE = readFileSync(join(REPOSITORY, "docs/how-to/adopt.md"), "utf8");
const block = (language) => new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``).exec(PAGE)[1];
const { publicKey, privateKey } = newKeyPair();

const THEIR_TERRAFORM = `
data "aws_ami" "windows" {
  most_recent = true
  owners      = ["amazon"]
  filter {
    name   = "name"
    values = ["Windows_Server-2022-English-Full-Base-*"]
  }
}
resource "aws_key_pair" "team" {
  key_name   = "team"
  public_key = "${publicKey.trim()}"
}
resource "aws_iam_role" "app" {
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}
resource "aws_iam_role_policy" "agent" {
  role = aws_iam_role.app.id
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "ssm:UpdateInstanceInformation", Resource = "*" }]
  })
}
resource "aws_iam_instance_profile" "app" {
  role = aws_iam_role.app.name
}
resource "aws_security_group" "app" {
  ingress {
    protocol    = "tcp"
    from_port   = 5986
    to_port     = 5986
    cidr_blocks = ["203.0.113.0/24"]
  }
}
resource "aws_instance" "app" {
  vpc_security_group_ids = [aws_security_group.app.id]

  ami                  = data.aws_ami.windows.id
  instance_type        = "t3.medium"
  key_name             = aws_key_pair.team.key_name
  iam_instance_profile = aws_iam_instance_profile.app.name
  tags                 = { Name = "billing" }
}
`;

let sandbox, project, id;
const terraform = (...args) => project.run("terraform", args).then(succeeded);

beforeAll(async () => {
  sandbox = await startSandbox({ windows: true });
  project = sandbox.project(block("yaml"));
  project.write("winfleet.pem", privateKey);
  project.write("main.tf", THEIR_TERRAFORM);
  project.write("provider.tf", 'provider "aws" { region = "eu-west-1" }');
  await terraform("init");
  await terraform("apply", "-auto-approve");
  await sandbox.aws.settled();
  id = sandbox.aws.instances()[0].instanceId;
});
afterAll(() => sandbox?.stop());

test("adopt changes nothing without a yes", async () => {
  const result = await project.winfleet(["adopt", id], { input: "no\n" });
  expect(result).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/as billing[^]*HTTPS on 5986[^]*Nothing was changed/),
  });
  expect(sandbox.aws.instances()[0].tags).toEqual({ Name: "billing" });
  expect(sandbox.machines.get(id).changes).toEqual([]);
});

test("the steps of docs/how-to/adopt.md end in a verified win_ping, and leave the host and its Terraform alone", async () => {
  project.write("provider.tf", block("hcl"));
  await terraform("apply", "-auto-approve");
  const steps = block("sh").replace("i-0123456789abcdef0", id);
  const result = await project.run("sh", ["-ec", steps], { input: "yes\n" });
  expect(result).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/billing: adopted[^]*1 of 1 ready[^]*billing \| SUCCESS/),
  });
  expect(readFileSync(project.path("hosts.yml"), "utf8")).toMatch(/server_cert_validation: "?validate/);
  expect(sandbox.aws.events.map(({ kind }) => kind)).toEqual(["launch"]);
  await terraform("plan", "-detailed-exitcode");
});

test("logs reads the set-up's log through Systems Manager when WinRM is down", async () => {
  await sandbox.machines.get(id).edit((state) => (state.services.winrm.running = false));
  const result = await project.winfleet(["logs", "billing", "--json"]);
  expect(result.stderr).toMatch(/no logs from WinRM: .*refused/);
  expect(JSON.parse(result.stdout)).toMatchObject({
    way: "ssm",
    logs: [{ name: "setup.log", truncated: false, text: expect.stringContaining("ready") }],
  });
});
