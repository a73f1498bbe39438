// What the client scripts share. Each talks to the daemon only through the official SDK.
import assert from "node:assert/strict";
import { createInterface } from "node:readline/promises";

// tool returns a function that makes a call, which must succeed, and gives its text.
export const tool = (client) => async (name, args = {}) => {
  const result = await client.callTool({ name, arguments: args });
  assert(!result.isError, `${name}: ${result.content[0].text}`);
  return result.content[0].text;
};

// field reads a value from a reply's first line.
export const field = (text, name) => text.split("\n", 1)[0].match(`\\b${name}=(\\S+)`)?.[1];

// ask has the Go test do something, such as restart the daemon, and waits until it has.
export async function ask(what) {
  const lines = createInterface({ input: process.stdin });
  console.log(`ask ${what}`);
  await lines.question("");
  lines.close();
}
