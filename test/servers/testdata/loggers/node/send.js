// Sends numbered events with @fluent-org/logger: compressed, acknowledged, and after a handshake.
// Usage: send.js PORT COUNT
const { EventTime, FluentClient } = require("@fluent-org/logger");

const [port, count] = process.argv.slice(2).map(Number);
const logger = new FluentClient("app", {
  socket: { host: "127.0.0.1", port },
  eventMode: "CompressedPackedForward",
  ack: { ackTimeout: 60000 },
  security: { clientHostname: "sender", sharedKey: "key", username: "ann", password: "password" },
});
const sent = Array.from({ length: count }, (_, n) =>
  logger.emit("node", { n, text: "héllo", list: [1.5, null] }, new EventTime(1700000000, 5e8)),
);
Promise.all(sent).then(() => logger.disconnect());
