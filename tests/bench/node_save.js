// @ts-check
// usage: node node_save.js STORE ID TITLE
//
// Saves one entry of a CHOFF store the way that servers of its kind do, with no fsync, and prints
// the nanoseconds that took. An earlier, untimed save warms Node up, as in a running server.
"use strict";

const fs = require("node:fs");

/** @typedef {{id: string, summary: string}} Entry */
/** @typedef {{lastModified: string, entries: Entry[]}} Store */

/**
 * @param {string} path
 * @param {string} id
 * @param {string} summary
 * @returns {void}
 */
function save(path, id, summary) {
    /** @type {Store} */
    const store = JSON.parse(fs.readFileSync(path, "utf8"));
    const entry = store.entries.find((candidate) => candidate.id === id);
    if (!entry) {
        throw new Error(`${path} has no entry ${id}`);
    }
    entry.summary = summary;
    store.lastModified = new Date().toISOString();
    fs.writeFileSync(`${path}.tmp`, JSON.stringify(store, null, 2));
    fs.renameSync(`${path}.tmp`, path);
}

const [path, id, title] = process.argv.slice(2);
if (!path || !id || !title) {
    throw new Error("usage: node node_save.js STORE ID TITLE");
}
save(path, id, "warming up");
const start = process.hrtime.bigint();
save(path, id, title);
console.log(String(process.hrtime.bigint() - start));
