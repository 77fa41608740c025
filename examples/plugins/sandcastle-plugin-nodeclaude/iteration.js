// One call of AgentService.Run, for a provider that runs one command at a time.
import { Failure, statusOf } from "./protocol.js";

const CHUNK = 64 * 1024;
const STDIN_WINDOW = 8;

// iterate makes Run's handler of a function that is given an Iteration.
export const iterate = (run) => async (call) => {
  try {
    await run(await Iteration.begin(call));
    call.end();
  } catch (error) {
    call.emit("error", statusOf(error));
  }
};

class Iteration {
  #call;
  #requests;
  #lastId = 0;

  static async begin(call) {
    const iteration = new Iteration();
    iteration.#call = call;
    iteration.#requests = call[Symbol.asyncIterator]();

    const { config, situation } = (await iteration.#receive()).start;
    const parts = [];
    for (let request; !(request = await iteration.#receive()).promptEnd; ) {
      parts.push(request.prompt);
    }
    return Object.assign(iteration, { config, situation, prompt: Buffer.concat(parts) });
  }

  // emit reports an AgentEvent, and waits while the host is behind.
  emit(event) {
    return this.#send({ event });
  }

  // exec runs a command in the sandbox, and returns its exit code. Nothing more is
  // read until onOutput has finished, which is what holds a talkative command back.
  async exec(argv, stdin, onOutput) {
    const id = ++this.#lastId;
    const send = (input) => this.#send({ exec: { id, input } });
    const input = chunks(stdin);
    const feed = () => {
      const { value, done } = input.next();
      return done || send(value);
    };

    await send({ start: { argv: argv.map((word) => Buffer.from(word)) } });
    for (let i = 0; i < STDIN_WINDOW; i++) await feed();
    for (;;) {
      const { output } = (await this.#receive()).exec ?? {};
      if (output?.exit) return output.exit.code;
      if (output?.failure) throw new Failure(output.failure.message, output.failure.class);
      if (output?.stdinRead) await feed();
      if (output?.stdout || output?.stderr) await onOutput(output);
    }
  }

  async #receive() {
    const { value, done } = await this.#requests.next();
    if (done) throw new Failure("the host has cancelled the run");
    return value;
  }

  #send(response) {
    return new Promise((sent) => this.#call.write(response, sent));
  }
}

function* chunks(bytes) {
  for (let at = 0; at < bytes.length; at += CHUNK) {
    yield { stdin: bytes.subarray(at, at + CHUNK) };
  }
  yield { stdinEnd: {} };
}
