// E2B's own SDK frames, parses and maps errors for itself, so this checks the stand-in against it.
import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { AuthenticationError, CommandExitError, NotFoundError, Sandbox, SandboxNotFoundError } from "e2b";

const minutes = 60_000;
const until = async (done) => {
  while (!(await done())) await sleep(20);
};

// The test has this one rate limited.
const kind = "a/b & c=%41";
const sandbox = await Sandbox.create({
  metadata: { kind },
  network: { allowOut: ["example.com"], denyOut: ["0.0.0.0/0"], allowPublicTraffic: false },
});
const { commands, files, sandboxId } = sandbox;
assert.ok(sandbox.trafficAccessToken);
await assert.rejects(Sandbox.create({ network: { allowOut: ["example.com"] } }), /400/);
await assert.rejects(Sandbox.create({ timeoutMs: 61 * minutes }), /400/);

const ran = await commands.run('echo "$A $(id -un) $PWD"; echo no >&2', { envs: { A: "é" } });
assert.deepEqual([ran.exitCode, ran.stdout, ran.stderr], [0, "é user /home/user\n", "no\n"]);
await assert.rejects(commands.run("exit 3"), (error) => error instanceof CommandExitError && error.exitCode === 3);

const content = randomBytes(100_000);
const sum = await commands.run(`head -c ${content.length} | sha256sum`, { stdin: true, background: true });
await commands.sendStdin(sum.pid, content);
assert.equal((await sum.wait()).stdout, createHash("sha256").update(content).digest("hex") + "  -\n");
await assert.rejects(commands.sendStdin(sum.pid, "late"), NotFoundError);
await assert.rejects(commands.connect(sum.pid), NotFoundError);

// A process outlives its stream, and the next stream replays nothing.
const left = await commands.run("echo before; read line; echo $line", { stdin: true, background: true });
await until(() => left.stdout === "before\n");
await left.disconnect();
const rejoined = await commands.connect(left.pid);
await commands.sendStdin(left.pid, "after\n");
assert.equal((await rejoined.wait()).stdout, "after\n");

// A time limit kills the process, and not only the stream.
await assert.rejects(commands.run("sleep 1000", { timeoutMs: 3000 }));
await until(async () => !(await commands.run("cat /proc/*/comm; true")).stdout.includes("sleep"));

await files.write("/tmp/new folder/file", new Blob([content]));
assert.ok(content.equals(await files.read("/tmp/new folder/file", { format: "bytes" })));
await assert.rejects(files.read("/tmp/missing"), NotFoundError);

const lasts = async () => {
  const { startedAt, endAt } = await sandbox.getInfo();
  return (endAt - startedAt) / minutes;
};
assert.equal(await lasts(), 5);
await sandbox.setTimeout(120 * minutes);
await Sandbox.connect(sandboxId);
assert.equal(await lasts(), 60);
await sandbox.setTimeout(10 * minutes);
assert.ok((await lasts()) < 20);

const old = await Sandbox.create("old", { metadata: { kind } });
await old.files.write("/tmp/file", "text");
assert.equal((await old.commands.run("cat /tmp/file")).stdout, "text");

await Sandbox.create({ metadata: { kind: "other" } });
const third = await Sandbox.create({ metadata: { kind } });
assert.deepEqual([await sandbox.pause(), await sandbox.pause(), await sandbox.isRunning()], [true, false, false]);
const listed = [];
for (const pages = Sandbox.list({ query: { metadata: { kind }, state: ["running", "paused"] } }); pages.hasNext; ) {
  listed.push(...(await pages.nextItems()).map((one) => [one.sandboxId, one.state]));
}
assert.deepEqual(listed, [[third.sandboxId, "running"], [old.sandboxId, "running"], [sandboxId, "paused"]]);
const woken = await Sandbox.connect(sandboxId);
assert.deepEqual([await woken.isRunning(), woken.trafficAccessToken], [true, sandbox.trafficAccessToken]);

assert.deepEqual([await Sandbox.kill(sandboxId), await Sandbox.kill(sandboxId)], [true, false]);
await assert.rejects(commands.run("true"), SandboxNotFoundError);
await assert.rejects(sandbox.getInfo(), SandboxNotFoundError);
await assert.rejects(Sandbox.create({ apiKey: "e2b_0000" }), AuthenticationError);
