// A service worker that handles no request. It only remembers the secret for as long as the
// browser lets it run, so that a reload or a new tab can have it with nothing written to disk.
let secret = null;

addEventListener("message", ({ data, ports }) => {
  secret = data ?? secret;
  ports[0]?.postMessage(secret);
});
