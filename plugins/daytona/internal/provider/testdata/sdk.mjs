// Daytona's own SDK validates no answer, so this asserts what it makes of them.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { Daytona, DaytonaAuthenticationError, DaytonaCommandAlreadyCompletedError, DaytonaFileNotFoundError, DaytonaNotFoundError, DaytonaRateLimitError } from "@daytonaio/sdk";
import WebSocket from "ws";

const { STAND_IN, KEY, BROKEN_IMAGE } = process.env;
const account = { apiUrl: `${STAND_IN}/api`, apiKey: KEY, target: "eu", useDeprecatedPolling: true };
const daytona = new Daytona(account);
const minutesLeft = (sandbox) => Math.ceil((new Date(sandbox.autoDestroyAt) - Date.now()) / 600_000) * 10;

// The test has this one rate limited.
await assert.rejects(daytona.create(), (error) => error instanceof DaytonaRateLimitError && error.headers["retry-after-sandbox-create"] === "1");
await assert.rejects(daytona.create({ snapshot: "mine", resources: { cpu: 2 } }), /Cannot specify Sandbox resources/);
await assert.rejects(daytona.create({ image: BROKEN_IMAGE }), /build_failed.*pull access denied/);

const sandbox = await daytona.create(
  { name: "first", image: "node:24", resources: { cpu: 2, memory: 4, disk: 5 }, labels: { kind: "a" }, autoStopInterval: 0, ttlMinutes: 20, networkBlockAll: true },
  { timeout: 0 },
);
const { state, target, cpu, memory, disk, autoStopInterval, networkBlockAll } = sandbox;
assert.deepEqual([state, target, cpu, memory, disk, autoStopInterval, networkBlockAll, minutesLeft(sandbox)], ["started", "eu", 2, 4, 5, 0, true, 20]);
await sandbox.setTtl(60);
assert.equal(minutesLeft(await daytona.get("first")), 60);

const commands = sandbox.process;
const start = async (command, more) => (await commands.executeSessionCommand("one", { command, runAsync: true, ...more })).cmdId;
async function finish(id) {
  let [stdout, stderr] = ["", ""];
  await commands.getSessionCommandLogs("one", id, (text) => (stdout += text), (text) => (stderr += text));
  return [(await commands.getSessionCommand("one", id)).exitCode, stdout, stderr];
}
await commands.createSession("one");

const streamed = await start(`sh -c 'echo "é $(id -un) $PWD"; printf no >&2; exit 3'`);
const whole = [3, "é daytona /home/daytona\n", "no\n"];
assert.deepEqual([await finish(streamed), await finish(streamed)], [whole, whole]);
await assert.rejects(commands.sendSessionCommandInput("one", streamed, "late"), DaytonaCommandAlreadyCompletedError);

for (const [suppressInputEcho, want] of [[true, "got\n"], [false, "text\ngot\n"]]) {
  const reader = await start(`read line && [ "$line" = text ] && echo got`, { suppressInputEcho });
  const queued = await start("true");
  assert.equal((await commands.getSessionCommand("one", queued)).exitCode, undefined);
  await commands.sendSessionCommandInput("one", reader, "text");
  const [code, stdout] = await finish(reader);
  assert.deepEqual([code, stdout.split("\n").sort()], [0, want.split("\n").sort()]);
}

// Without the SDK's version there are no markers.
const plain = new WebSocket(`${STAND_IN.replace("http", "ws")}/toolbox/${sandbox.id}/process/session/one/command/${streamed}/logs?follow=true`, { headers: { Authorization: `Bearer ${KEY}` } });
let merged = "";
await new Promise((resolve, reject) => plain.on("message", (data) => (merged += data)).on("close", resolve).on("error", reject));
assert.equal(merged, whole[1] + whole[2]);

await commands.deleteSession("one");
await assert.rejects(commands.getSessionCommand("one", streamed), DaytonaNotFoundError);

// The SDK's helpers use bulk routes, so these are its generated client's calls.
const files = sandbox.fs.apiClient;
const content = randomBytes(100_000);
await files.uploadFile("/tmp/new folder/file", new File([content], "file"));
const saved = async () => (await files.downloadFile("/tmp/new folder/file", { responseType: "arraybuffer" })).data;
assert.ok(content.equals(await saved()));
await assert.rejects(files.downloadFile("/tmp/missing"), DaytonaFileNotFoundError);

const { url, token } = await sandbox.getPreviewLink(3000);
const status = async (headers) => (await fetch(url, { headers })).status;
assert.deepEqual([await status({}), await status({ "X-Daytona-Preview-Token": token })], [403, 502]);

for (const [name, kind] of [["second", "a"], ["other", "b"], ["third", "a"]]) await daytona.create({ name, labels: { kind } }, { timeout: 0 });
const names = [];
for await (const { name } of daytona.list({ labels: { kind: "a" } })) names.push(name);
assert.deepEqual(names, ["first", "second", "third"]);

await sandbox.stop();
await assert.rejects(commands.createSession("two"), /Is the Sandbox started/);
await sandbox.start();
assert.ok(content.equals(await saved()));

await sandbox.delete(0, true);
await assert.rejects(daytona.get("first"), DaytonaNotFoundError);
await assert.rejects(new Daytona({ ...account, apiKey: "wrong" }).get("second"), DaytonaAuthenticationError);
