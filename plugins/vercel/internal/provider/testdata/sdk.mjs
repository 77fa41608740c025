// Vercel's own SDK validates each answer, so this checks the stand-in against it.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { Sandbox } from "@vercel/sandbox";

const { STAND_IN, VERCEL_TOKEN, VERCEL_TEAM_ID, VERCEL_PROJECT_ID } = process.env;
const account = {
  token: VERCEL_TOKEN,
  teamId: VERCEL_TEAM_ID,
  projectId: VERCEL_PROJECT_ID,
  fetch(url, options) {
    const { pathname, search } = new URL(url);
    return fetch(STAND_IN + pathname.replace(/^\/api/, "") + search, options);
  },
};
const refused = (status, code) => (error) => error.response.status === status && error.json.error.code === code;

// The test has this one rate limited.
const sandbox = await Sandbox.create({
  ...account,
  name: "first",
  persistent: false,
  resources: { vcpus: 4 },
  tags: { kind: "a" },
  ports: [3000],
  networkPolicy: { allow: ["example.com"], subnets: { allow: ["10.0.0.0/8"], deny: ["10.1.0.0/16"] } },
});
assert.equal(sandbox.status, "running");
assert.deepEqual(sandbox.routes.map((route) => route.port), [3000]);
await sandbox.update({ ports: [3000, 3001] });
assert.deepEqual(sandbox.routes.map((route) => route.port), [3000, 3001]);

const streamed = await sandbox.runCommand({ cmd: "sh", args: ["-c", 'echo "$A $(id -un) $PWD"; echo no >&2; exit 3'], env: { A: "é" } });
assert.deepEqual([streamed.exitCode, await streamed.stdout(), await streamed.stderr()], [3, "é ubuntu /vercel\n", "no\n"]);
assert.equal(await (await sandbox.runCommand({ cmd: "id", args: ["-u"], sudo: true })).stdout(), "0\n");

const cat = await sandbox.runCommand({ cmd: "cat", stdin: true, detached: true });
const text = "0123456789".repeat(150_000);
await cat.writeStdin(text);
await cat.closeStdin();
const finished = await cat.wait();
assert.ok(finished.exitCode === 0 && (await finished.stdout()) === text);

const content = randomBytes(100_000);
await sandbox.writeFiles([{ path: "/tmp/new folder/file", content }]);
assert.ok(content.equals(await sandbox.readFileToBuffer({ path: "/tmp/new folder/file" })));
assert.equal(await sandbox.readFileToBuffer({ path: "/tmp/missing" }), null);

await sandbox.extendTimeout(60_000);
assert.equal((await Sandbox.get({ ...account, name: "first", resume: false })).currentSession().timeout, 360_000);
await assert.rejects(sandbox.extendTimeout(3_600_000), refused(400, "sandbox_timeout_invalid"));

for (const [name, kind] of [["second", "a"], ["other", "b"], ["third", "a"]]) await Sandbox.create({ ...account, name, tags: { kind } });
const names = [];
for await (const { name } of await Sandbox.list({ ...account, tags: { kind: "a" } })) names.push(name);
assert.deepEqual(names, ["first", "second", "third"]);

await sandbox.stop();
assert.equal((await Sandbox.get({ ...account, name: "first", resume: false })).status, "stopped");
await sandbox.delete();
await assert.rejects(Sandbox.get({ ...account, name: "first" }), refused(404, "not_found"));
await assert.rejects(Sandbox.list({ ...account, token: "wrong" }), refused(403, "forbidden"));
