// A graph that echoes, with LangGraph's own SQLite saver. It answers each line of its input:
//   say THREAD TEXT   runs the graph
//   show THREAD       reads the thread's state
// The answer is the thread's messages, joined by "|".
import { createInterface } from "node:readline";
import { AIMessage } from "@langchain/core/messages";
import { END, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";

const graph = new StateGraph(MessagesAnnotation)
  .addNode("echo", ({ messages }) => ({
    messages: [new AIMessage(`${messages.length} since ${messages[0].content}`)],
  }))
  .addEdge(START, "echo")
  .addEdge("echo", END)
  .compile({ checkpointer: SqliteSaver.fromConnString(process.argv[2]) });

for await (const line of createInterface({ input: process.stdin })) {
  const [command, thread, ...words] = line.split(" ");
  const config = { configurable: { thread_id: thread } };
  const state =
    command === "say"
      ? await graph.invoke({ messages: [{ role: "user", content: words.join(" ") }] }, config)
      : (await graph.getState(config)).values;
  console.log(state.messages.map((message) => message.content).join("|"));
}
