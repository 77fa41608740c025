// Requests to the server.

// Disconnected is a failure that trying again may cure. It has a reason if the server gave one.
export class Disconnected extends Error {
  constructor(reason) {
    super(reason ?? "The server cannot be reached. Check that `sandcastle serve` is running, and try again.");
    this.reason = reason;
  }
}

export function disconnected(error) {
  throw error.name === "AbortError" ? error : new Disconnected();
}

export async function request(path, { body, headers, signal } = {}) {
  const answer = await fetch(path, {
    signal,
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: { Authorization: `Bearer ${sessionStorage.getItem("token")}`, ...(body && { "Content-Type": "application/json" }), ...headers },
  }).catch(disconnected);
  if (answer.ok) return answer;
  if (answer.status === 401) location.reload(); // The sign-in page asks for the new token.
  if (!body && [429, 502, 503, 504].includes(answer.status)) throw new Disconnected();
  const failure = await answer.json().catch(() => ({}));
  throw Object.assign(new Error(failure.error ?? `The server has answered with the status ${answer.status}.`), { status: answer.status });
}

export const get = async (path, signal) => (await request(path, { signal })).json().catch(disconnected);

// unanswered has the keys of requests that may have arrived, so that asking again starts nothing twice.
const unanswered = new Map();

export async function post(path, body = {}) {
  const what = path + JSON.stringify(body);
  const key = unanswered.get(what) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  unanswered.delete(what);
  try {
    return await (await request(path, { body, headers: { "Idempotency-Key": key } })).json().catch(disconnected);
  } catch (error) {
    if (error instanceof Disconnected) unanswered.set(what, key);
    throw error;
  }
}

// textOf yields an answer's text as it comes, and ends after a silence if it is given one.
export async function* textOf(answer, longestSilence) {
  const reader = answer.body.pipeThrough(new TextDecoderStream()).getReader();
  const close = () => reader.cancel().catch(() => {}); // It fails if the answer has.
  try {
    for (;;) {
      const timer = longestSilence && setTimeout(close, longestSilence);
      const { value, done } = await reader.read().catch(disconnected).finally(() => clearTimeout(timer));
      if (done) return;
      yield value;
    }
  } finally {
    close();
  }
}

export const runRoute = (id, rest = "") => `v1/runs/${encodeURIComponent(id)}${rest}`;
