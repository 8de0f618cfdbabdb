/** The client reads HTTP itself. Node's parser is the judge of what a reply says. */
import { request } from "node:http";
import { createServer } from "node:net";
import { Duplex } from "node:stream";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { WinrmError } from "../../winrm";
import { resolveEndpoint } from "../../winrm/endpoint";
import { Connection } from "../../winrm/http";
import { ReplyReader } from "../../winrm/http-reader";
import { damaged, fuzzer } from "./fuzz";
import { listen } from "./support";

const OK = "HTTP/1.1 200 OK\r\n";
const CHUNKED = `${OK}Transfer-Encoding: chunked\r\n\r\n`;
const PLAIN = `${OK}Content-Length: 2\r\n\r\nab`;

const TAKEN = [
  PLAIN,
  `${OK}content-length:0\r\n\r\n`,
  `\r\n${PLAIN}`,
  `HTTP/1.1 100 Continue\r\nX: y\r\n\r\n${PLAIN}`,
  "HTTP/1.1 401 \r\nWWW-Authenticate: Negotiate a==\r\nwww-authenticate:  Basic \r\nContent-Length: 0\r\n\r\n",
  "HTTP/1.1 204\r\nServer: caf\xe9\r\n\r\n",
  "HTTP/1.0 500 Oh no\r\n\r\nup to the end",
  `${CHUNKED}2\r\nab\r\nA;x=y\r\n0123\r\n6789\r\n0\r\n\r\n`,
  `${CHUNKED}1\r\na\r\n0\r\nTrailer: x\r\n\r\n`,
];
const REFUSED = [
  "\x15\x03\x01\x00\x02\x02\x46",
  "HTTP/1.1 20 OK\r\n\r\n",
  `${OK}No colon\r\n\r\n`,
  `${OK}Content-Length : 0\r\n\r\n`,
  `${OK}X: a\0b\r\n\r\n`,
  `${OK}Content-Length: -1\r\n\r\n`,
  `${OK}Content-Length: 1\r\nContent-Length: 2\r\n\r\nab`,
  `${OK}Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n`,
  `${OK}Content-Length: 3\r\n\r\nab`,
  `${CHUNKED}x\r\n`,
  `${CHUNKED}1\r\nab\r\n0\r\n\r\n`,
  `${CHUNKED}2\r\nab\r\n`,
];

function byNode(text: string) {
  const socket = new Duplex({
    read: () => undefined,
    write: (_, __, done) => done(),
  });
  return new Promise((resolve) => {
    const refuse = () => resolve("refused");
    request({ method: "POST", createConnection: () => socket }, (message) =>
      buffer(message).then(
        (body) => resolve({ status: message.statusCode, headers: { ...message.headersDistinct }, body }),
        refuse,
      ),
    )
      .on("error", refuse)
      .end(() => [socket.push(text, "latin1"), socket.push(null)]);
  });
}

function read(bytes: Buffer, pieceSize = bytes.length) {
  const reader = new ReplyReader("host", 1000);
  for (let at = 0; at < bytes.length; at += pieceSize) {
    const reply = reader.read(bytes.subarray(at, at + pieceSize));
    if (reply) return reply;
  }
  return reader.end();
}

function byUs(text: string, pieceSize: number) {
  try {
    const reply = read(Buffer.from(text, "latin1"), pieceSize);
    return reply
      ? { status: reply.status, headers: Object.fromEntries(reply.headers), body: reply.body }
      : "refused";
  } catch (error) {
    expect(error).toMatchObject({ code: "http/not-http" });
    return "refused";
  }
}

test.each([...TAKEN, ...REFUSED])("%j is read as Node reads it, in pieces of any size", async (text) => {
  const expected = await byNode(text);
  expect(expected === "refused").toBe(REFUSED.includes(text));
  for (let size = 1; size <= text.length; size++) expect(byUs(text, size)).toEqual(expected);
});

test("a damaged reply gives a reply or the client's own error", () => {
  const inputs = fc.constantFrom(...TAKEN).chain((text) => damaged(Buffer.from(text, "latin1")));
  fuzzer(WinrmError as never)(inputs, (bytes) => read(bytes));
});

test.each([
  ["headers", OK + "X: y\r\n".repeat(5000)],
  ["interim replies", "HTTP/1.1 100 Continue\r\n\r\n".repeat(5000)],
  ["chunks", CHUNKED + "1\r\na\r\n".repeat(1001)],
  ["trailers", `${CHUNKED}0\r\n${"X: y\r\n".repeat(5000)}`],
])("endless %s are cut off", (_, text) => {
  expect(() => read(Buffer.from(text), 100)).toThrow(expect.objectContaining({ code: "http/too-large" }));
});

test.each([
  [PLAIN, true],
  [`${PLAIN}\r\n`, true],
  [`${CHUNKED}2\r\nab\r\n0\r\n\r\n`, true],
  ["HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\nContent-Length: 2\r\n\r\nab", true],
  ["HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nab", false],
  [`${OK}Connection: close\r\nContent-Length: 2\r\n\r\nab`, false],
  [PLAIN + PLAIN, false],
])("after %j the connection is used again: %s", async (text, usable) => {
  const server = createServer((socket) => socket.on("data", () => socket.write(text)));
  const connection = await Connection.open(resolveEndpoint({ url: `http://${await listen(server)}` }));
  expect(String((await connection.post({}, Buffer.alloc(0), {})).body)).toBe("ab");
  expect(connection.usable).toBe(usable);
  connection.close();
});

test("a reply that nobody asked for ends the connection, and answers no later request", async () => {
  const socket = new Duplex({ read: () => undefined, write: (_, __, done) => done() });
  const connection = await Connection.open(
    resolveEndpoint({ url: "http://127.0.0.1", createSocket: async () => socket }),
  );
  const first = connection.post({}, Buffer.alloc(0), {});
  socket.push(PLAIN);
  await first;
  socket.emit("data", Buffer.from(PLAIN));
  expect(connection.usable).toBe(false);
});
