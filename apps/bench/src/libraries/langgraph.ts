import { createRequire } from "node:module"
import { join } from "node:path"
import { finalAnswer, type Library } from "./library.ts"

interface State {
  readonly messages: ReadonlyArray<unknown>
}

/** LangGraph's usual loop, which waits for each checkpoint. Its SQLite checkpointer keeps its default settings. */
export const langGraph: Library = async ({ from, directory, steps, probe }) => {
  const load = createRequire(join(from, "package.json"))
  const { MessagesAnnotation, START, StateGraph } = load("@langchain/langgraph")
  const { ToolNode, toolsCondition } = load("@langchain/langgraph/prebuilt")
  const { SqliteSaver } = load("@langchain/langgraph-checkpoint-sqlite")
  const { AIMessage, HumanMessage } = load("@langchain/core/messages")
  const { tool } = load("@langchain/core/tools")
  const { z } = load("zod")

  const replyTo = ({ messages: { length } }: State): unknown =>
    new AIMessage(
      length > 2 * steps
        ? finalAnswer
        : { content: "", tool_calls: [{ id: `call_${length}`, name: "probe", args: { i: length } }] }
    )
  const tools = [tool(probe, { name: "probe", description: "Probes", schema: z.object({ i: z.number() }) })]
  const checkpointer = SqliteSaver.fromConnString(join(directory, "store.db"))
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("agent", (state: State) => ({ messages: [replyTo(state)] }))
    .addNode("tools", new ToolNode(tools))
    .addEdge(START, "agent")
    .addConditionalEdges("agent", toolsCondition)
    .addEdge("tools", "agent")
    .compile({ checkpointer })
  // The first read creates its tables.
  await checkpointer.getTuple({ configurable: { thread_id: "none" } })
  return {
    run: async (index) => {
      const config = { configurable: { thread_id: `task-${index}` }, durability: "sync", recursionLimit: 2 * steps + 2 }
      return (await graph.invoke({ messages: [new HumanMessage("go")] }, config)).messages.at(-1).content
    },
    close: async () => checkpointer.db.close()
  }
}
