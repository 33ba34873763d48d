// usage: node codex_request.mjs CODEX METHOD PARAMETERS
//
// Sends one request to Codex's app server, as its editor extensions do, and prints the result.

import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

const [codex, method, parameters] = process.argv.slice(2);
const server = spawn(process.execPath, [codex, 'app-server'], { stdio: ['pipe', 'pipe', 'inherit'] });
const send = message => server.stdin.write(`${JSON.stringify(message)}\n`);

process.exitCode = 1;
send({ id: 1, method: 'initialize', params: { clientInfo: { name: 'entryfs-tests', version: '1' },
    capabilities: { experimentalApi: true } } });
for await (const line of createInterface(server.stdout)) {
    const { id, result, error } = JSON.parse(line);
    if (id === 1) {
        send({ method: 'initialized' });
        send({ id: 2, method, params: JSON.parse(parameters) });
    } else if (id === 2) {
        console.log(JSON.stringify(result ?? error));
        process.exitCode = error ? 1 : 0;
        server.stdin.end();
    }
}
