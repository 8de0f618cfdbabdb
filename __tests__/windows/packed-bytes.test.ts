import { createHash } from "node:crypto";
import { pack } from "../../windows/payload";

/** Text with many repeats, so that the choice among matches shows in the result. */
const text = (lines: number, step: number) =>
  Array.from(
    { length: lines },
    (_, n) => `Set-Item WSMan:\\${(n * step) % 97} -Value ${(n * n) % 1013}`,
  ).join("\n");

test("the compressor gives the bytes that deployed hosts have, so that its upgrade changes no host", () => {
  const packed = pack({ setupScript: text(2000, 7), settings: text(20, 11), userScript: text(300, 13) });
  // From pako 2.2.0.
  expect(createHash("sha256").update(packed).digest("hex")).toBe(
    "1dae42a513818afc4d90562e9d69f67e6f1110699003dd0cb45d0d4a7fc37f70",
  );
});
