// Runs a shell script as the agent in the TypeScript Sandcastle, for comparison.
// Arguments: the script, and the number of iterations.
import { run } from "@ai-hero/sandcastle";
import { bwrap } from "@ai-hero/sandcastle/sandboxes/bwrap";

const [script, iterations] = process.argv.slice(2);
const { commits } = await run({
  prompt: "Do the task.",
  maxIterations: Number(iterations),
  branchStrategy: { type: "merge-to-head" },
  sandbox: bwrap(),
  agent: {
    name: "shell",
    env: {},
    captureSessions: false,
    buildPrintCommand: (request) => ({ command: script, stdin: request.prompt }),
    parseStreamLine: (text) => [{ type: "text", text }],
  },
});
if (script.includes("git commit") && commits.length !== Number(iterations)) throw new Error(`${commits.length} commits`);
