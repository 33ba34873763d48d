// Loads a store once, as lowdb's users do. For each line of input, it changes the first two posts
// and writes everything back. It never reads the file again.
import { createInterface } from 'node:readline';
import { JSONFilePreset } from 'lowdb/node';

const db = await JSONFilePreset(process.argv[2], {});
console.log('loaded');
for await (const line of createInterface({ input: process.stdin })) {
    db.data.posts[0].views += 1;
    db.data.posts[1].tags.push(`owner-${line}`);
    await db.write();
    console.log('written');
}
