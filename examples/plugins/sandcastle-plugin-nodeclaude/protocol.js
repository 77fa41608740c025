// What any plugin in JavaScript needs: the handshake, and failures.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const here = fileURLToPath(new URL(".", import.meta.url));
const types = protoLoader.loadSync(["sandcastle/plugin/v1/agent.proto", "status.proto"], {
  includeDirs: [join(here, "proto"), here],
  enums: String,
  longs: Number,
  defaults: true,
});

// Failure is an error with a class, such as "FAILURE_CLASS_LOGIN".
export class Failure extends Error {
  constructor(message, failureClass = "FAILURE_CLASS_UNSPECIFIED") {
    super(message);
    this.class = failureClass;
  }
}

// statusOf turns any error into the gRPC status that carries it to the host.
export function statusOf(error) {
  const code = grpc.status.UNKNOWN;
  const message = Buffer.from(error.message).subarray(0, 4000).toString();
  const value = types["sandcastle.plugin.v1.Failure"].serialize({ class: error.class, message });
  const details = [{ typeUrl: "type.googleapis.com/sandcastle.plugin.v1.Failure", value }];
  const metadata = new grpc.Metadata();
  metadata.set("grpc-status-details-bin", types.Status.serialize({ code, details }));
  return { code, details: "failed", metadata };
}

// unary makes a handler of a function from a request to a response.
export const unary = (answer) => async (call, reply) => {
  try {
    reply(null, await answer(call.request));
  } catch (error) {
    reply(statusOf(error));
  }
};

// serve answers the host until it lets go or dies. Services are handlers by service name.
export function serve(services) {
  if (process.env.SANDCASTLE_PLUGIN !== "sandcastle.plugin") {
    console.error("This is a plugin, which sandcastle starts when it needs it.");
    process.exit(1);
  }
  process.stdin.on("end", () => process.exit(0)).resume();

  const server = new grpc.Server();
  for (const [name, handlers] of Object.entries(services)) {
    server.addService(types[`sandcastle.plugin.v1.${name}`], handlers);
  }
  const socket = join(process.env.PLUGIN_UNIX_SOCKET_DIR, "plugin.sock");
  server.bindAsync(`unix:${socket}`, grpc.ServerCredentials.createInsecure(), (error) => {
    if (error) throw error;
    console.log(`1|1|unix|${socket}|grpc`);
  });
}
