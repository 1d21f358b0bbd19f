// Routes the connections of TCP, UDP and TLS listeners, since Debian's stream module has no Lua.
//
// The agent keeps a file for each host, which a connection reads once. So a route changes with no reload, and a new master
// needs to be told nothing. Each session of NGINX has its own copy of this module's variables.
import crypto from "crypto";
import fs from "fs";

/**
 * @typedef {object} Host the Go type nginx.streamRecord
 * @property {boolean} [https] it has rules in place of a route
 * @property {string} [route] kind, namespace and name
 * @property {string[]} [deny] ranges, each as the start of what `bitsOf` gives
 * @property {string[]} [allow]
 * @property {number} [open] the part of the connections that have somewhere to go
 * @property {{address: string, upTo: number}[]} [targets] they divide the numbers from 0 to 1
 * @property {{file: string, type: string, names: string[]}[]} [certificates] if it ends TLS
 */

const MAX_NAME = 253;

/** @type {Host | undefined} */
let found;

/**
 * @param {NginxStreamRequest} s
 * @returns {string} the name in the handshake, if there is one
 */
function nameOf(s) {
  const name = s.variables.ssl_preread_server_name || s.variables.ssl_server_name || "";
  return name.length > MAX_NAME + 1 ? "" : name.toLowerCase().replace(/\.$/, "");
}

/**
 * @param {string} name
 * @returns {string[]} the hosts that would take it, in the order of route.CompareHosts
 */
function candidates(name) {
  const labels = name.split("."), list = name ? [name, "*." + labels.slice(1).join(".")] : [];
  for (let i = 1; i < labels.length; i++) {
    list.push("**." + labels.slice(i).join("."));
  }
  for (let i = labels.length - 1; i > 0; i--) {
    list.push(labels.slice(0, i).join(".") + ".*");
  }
  return list.concat("_");
}

/**
 * @param {NginxStreamRequest} s
 * @returns {Host} an empty one if there is none
 */
function hostOf(s) {
  const names = found ? [] : candidates(nameOf(s));
  for (let i = 0; i < names.length && !found; i++) {
    // A hash keeps a client's text out of the path.
    const file = crypto.createHash("sha256").update(s.variables.tg_stream_table + names[i]).digest("hex");
    try {
      found = JSON.parse(fs.readFileSync(s.variables.tg_streams + "/" + file, "utf8"));
    } catch (error) {
      if (error.code !== "ENOENT") {
        throw error; // A wider host must not get this one's clients.
      }
    }
  }
  return (found = found || {});
}

/**
 * @param {Buffer} address
 * @returns {string} its family, 4 or 6, and its binary digits
 */
function bitsOf(address) {
  const hex = address.toString("hex").replace(/^0{20}ffff(?=.{8}$)/, "");
  return (hex.length === 8 ? "4" : "6") + hex.replace(/./g, (digit) => parseInt(digit, 16).toString(2).padStart(4, "0"));
}

/**
 * @param {NginxStreamRequest} s
 * @returns {boolean} whether the route has a backend for this client
 */
function isOpen(s) {
  const host = hostOf(s);
  const bits = host.deny || host.allow ? bitsOf(s.rawVariables.binary_remote_addr) : "";
  const holds = (range) => bits.startsWith(range);
  return !!host.targets && !(host.deny && host.deny.some(holds)) && (!host.allow || host.allow.some(holds));
}

/**
 * Closes a TCP connection or a UDP flow that has nowhere to go.
 * @param {NginxStreamRequest} s
 */
function admit(s) {
  if (isOpen(s) && Math.random() < hostOf(s).open) {
    s.allow();
  } else {
    s.deny();
  }
}

/**
 * @param {NginxStreamRequest} s
 * @returns {string} the server that a TLS listener hands the connection to; see conf/streamroutes.go
 */
function stage(s) {
  const host = hostOf(s);
  if (host.https) {
    return "https";
  }
  if (!s.variables.ssl_preread_protocol || !isOpen(s) || Math.random() >= host.open) {
    return "closed";
  }
  return host.certificates ? "end" + certificates(s).length : "through";
}

/**
 * @param {NginxStreamRequest} s
 * @returns {string} for proxy_pass; empty if the route has closed, or changed its mode, since the stage was chosen
 */
function destination(s) {
  const host = hostOf(s), draw = Math.random();
  const fits = !host.certificates === !s.variables.ssl_protocol;
  return fits && isOpen(s) ? host.targets.find((target) => draw < target.upTo).address : "";
}

/**
 * Chooses as certificate.lua does.
 * @param {NginxStreamRequest} s
 * @returns {string[]} one file, or two with different types of key
 */
function certificates(s) {
  const all = hostOf(s).certificates || [], name = nameOf(s);
  const naming = (written) => all.filter((certificate) => certificate.names.includes(written));
  const covering = naming(name).concat(naming(name.replace(/^[^.]+/, "*")));
  const second = covering.find((certificate) => certificate.type !== covering[0].type);
  return [covering[0] || all[0], second].filter(Boolean).map((certificate) => certificate.file);
}

export default {
  admit,
  stage,
  destination,
  route: (s) => hostOf(s).route || "",
  certificate: (s) => certificates(s)[0] || "",
  second_certificate: (s) => certificates(s).pop() || "",
};
