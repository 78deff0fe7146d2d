"""conversation.js, in Python."""

import json
import sys
import time

from coslate.langgraph import CoslateSaver
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

texts = json.load(sys.stdin)
saver = SqliteSaver.from_conn_string(f"{sys.argv[1]}/checkpoints.db") if sys.argv[1:] else CoslateSaver()
builder = StateGraph(MessagesState).add_edge(START, "agent")
builder.add_node("agent", lambda state: {"messages": [AIMessage(texts[len(state["messages"])])]})
config = {"configurable": {"thread_id": "chat"}}
with saver as checkpointer:
    graph = builder.compile(checkpointer=checkpointer)
    start = time.perf_counter()
    for text in texts[::2]:
        graph.invoke({"messages": [HumanMessage(text)]}, config)
    print((time.perf_counter() - start) * 1000)
    assert [message.content for message in graph.get_state(config).values["messages"]] == texts
