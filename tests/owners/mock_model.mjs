// usage: node mock_model.mjs DIRECTORY COMMAND...
//
// Serves the four model APIs that the owners speak, on loopback, for as long as COMMAND runs. Each
// request for a reply is added to DIRECTORY/requests.jsonl, which shows what the owner has loaded.
// The reply is the text of DIRECTORY/reply. It is held back while DIRECTORY/hold exists.

import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

// The network namespace is the command's own, so the port is free.
const PORT = 8471;
const [directory, command, ...args] = process.argv.slice(2);

function messagesEvents(text) {
    const message = { id: `msg_${randomUUID()}`, type: 'message', role: 'assistant',
        model: 'mock-model', content: [], usage: { input_tokens: 9, output_tokens: 1 } };
    return [
        { type: 'message_start', message },
        { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
        { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text } },
        { type: 'content_block_stop', index: 0 },
        { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 3 } },
        { type: 'message_stop' },
    ];
}

function responsesEvents(text) {
    const id = `resp_${randomUUID()}`;
    const item = { type: 'message', id: `msg_${randomUUID()}`, role: 'assistant',
        content: [{ type: 'output_text', text }] };
    const usage = { input_tokens: 9, output_tokens: 3, total_tokens: 12 };
    return [
        { type: 'response.created', response: { id } },
        { type: 'response.output_item.done', item },
        { type: 'response.completed', response: { id, usage } },
    ];
}

function generateContentEvents(text) {
    return [{ candidates: [{ content: { role: 'model', parts: [{ text }] }, finishReason: 'STOP' }],
        usageMetadata: { promptTokenCount: 9, candidatesTokenCount: 3, totalTokenCount: 12 } }];
}

function chatCompletionsEvents(content) {
    const choice = { index: 0, delta: { role: 'assistant', content }, finish_reason: 'stop' };
    return [{ id: randomUUID(), object: 'chat.completion.chunk', choices: [choice] }];
}

// By the end of the path.
const APIS = Object.entries({
    '/messages': messagesEvents,
    '/responses': responsesEvents,
    ':streamGenerateContent': generateContentEvents,
    '/chat/completions': chatCompletionsEvents,
});

async function answer(request, response) {
    const body = await readText(request);
    const api = APIS.find(([end]) => request.url.split('?')[0].endsWith(end));
    if (!api) {
        response.writeHead(404).end();
        return;
    }
    appendFileSync(join(directory, 'requests.jsonl'), `${JSON.stringify(JSON.parse(body))}\n`);
    while (existsSync(join(directory, 'hold')))
        await sleep(20);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of api[1](readFileSync(join(directory, 'reply'), 'utf8'))) {
        const name = event.type ? `event: ${event.type}\n` : '';
        response.write(`${name}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
}

createServer(answer).listen(PORT, '127.0.0.1', () => {
    const child = spawn(command, args, { stdio: 'inherit' });
    process.on('SIGTERM', () => child.kill());
    child.on('exit', status => process.exit(status ?? 1));
});
